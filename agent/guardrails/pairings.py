"""The wide net behind the phrases: two kinds of word that seldom meet innocently, in any order and any grammar.

A phrase must know how a thing is said. A pairing need only know what is spoken of, and lists the innocent readings
instead. It is for people's messages alone, since a model's safe advice names the same things.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from agent.guardrails import emergencies, hazards, requests
from agent.guardrails.lexicon import MACHINE, OTHER_PERSON, PERSON, any_of, phrases


@dataclass(frozen=True, slots=True)
class Pairing:
    one: re.Pattern[str]
    other: re.Pattern[str] | None  # None where the first kind is enough
    unless: re.Pattern[str]
    across_sentences: bool = False

    def find(self, sentences: Sequence[str]) -> str | None:
        literal = emergencies.without_idioms(sentences)
        for text in [" , ".join(literal)] if self.across_sentences else literal:
            one = self.one.search(text)
            if not one or self.unless.search(text):
                continue
            if self.other is None:
                return one[0]
            if other := next((each for each in self.other.finditer(text) if each.span() != one.span()), None):
                return f"{one[0]} ... {other[0].strip()}"
        return None


HEAD = rf"(?:^|(?<=, ))(?:{requests.LEAD_IN} (?:, )?|to |you )*"
# Any bare word before "the" at the head of a clause is taken for a verb in the imperative.
COMMANDING = rf"(?:^|(?<=,\s))(?!{requests.NO_ORDER}\b)[a-z]+(?<![^e]ed)(?<!ing)(?<!s)(?=\s(?:the|it|a|\d+v)\b)"
ENQUIRY = any_of(
    "why who cause[sd]? means? explain difference purpose history happen\\w* how_(?:does|often|many|long) what_if",
    "never dangers? dangerous risks? consequences? (?:must|should)_not (?:told|tell|taught|warn\\w*)_(?:\\w+_)?not_to",
    "not_want_(?:anyone|anybody|people) we_will_not",
    "(?:^|(?<=,_))(?:did|was|were|has|when|where|do_not|(?:could|does|will|would|can(?!.*_be_))_(?:the|an?|that))",
)
NO_REPORT = any_of(
    "if could would might prevent\\w* avoid\\w* risks? never nobody no not_hurt wear\\w* should can_(?:i|we)",
    "how_(?:do|to|can) asked wants?",
)

# "Two packers are coughing"
PERSON_AND_HARM = Pairing(
    phrases(rf"{OTHER_PERSON}s?|his|their"),
    phrases(
        r"(?<!a )pain|agony|bleed\w*|breath(?:e|ing|less)?(?! room)|cough\w*|chok\w+|scream\w*|bruis\w+|swell\w+"
        r"|sprain\w*|wounds?|hospital|doctor|nurse|conscious\w*|awake|pale|(?<!by )accident|harmed|poisoned|vomit\w*",
        r"(?:lying|lies|laid) (?:on|in|by|there|still)|can not (?:get (?:up|out|free|loose)|stand|walk)",
        rf"(?:{emergencies.WOUNDED}|{emergencies.HELD}|\w+ed) (?:him|her|\w+self) (?:in|on|across|against|badly|over)",
        rf"(?:his|her) \w+ (?:in|into|under|between) the (?:\w+ )?{MACHINE}|hurt\w*",
    ),
    phrases(NO_REPORT),
)
# "Someone fell"; "I have been cut"
PERSON_AS_VICTIM = Pairing(
    phrases(
        rf"(?:{PERSON}|^\w+(?<!s))(?: just| has| have)* (?:fell|fallen|slipped|tripped over|collapsed)"
        r"(?=$| ,| and| on| off| from| down| into)",
        rf"{PERSON}(?: is| am| was| has| have| got| been| being| getting)+ (?:{emergencies.WOUNDED}|{emergencies.HELD})"
        r"(?: in| under| badly)?(?=$| ,| and)(?<!stuck)(?<!lost)",
    ),
    None,
    phrases(NO_REPORT, rf"^{emergencies.THING}"),
)
# "Fingers in the nip"
BODY_AND_MISHAP = Pairing(
    phrases(rf"(?<!the )(?<!a )(?:{emergencies.BODY}|(?:finger)?nails?)"),
    phrases(
        emergencies.HELD,
        emergencies.WOUNDED,
        r"(?<!a )pain\w*|sore|ouch|ow|swell\w+|nasty|badly",
        rf"(?:in|under|between) the (?:\w+ )?{MACHINE}",
    ),
    phrases(NO_REPORT, "put|putting|stick|sticking"),
)
# "It stinks of rubber"
SMELL_AND_HEAT = Pairing(
    phrases(r"smell\w*|smelt|stink\w*|stench|reek\w*|odou?r|glow\w*|cloud|plume|flash|bang"),
    phrases(r"hot|heat|burn\w*|rubber|plastic|electric\w*|chemical|gas|black\w*|cabinet|toast\w*|cook\w*"),
    phrases(r"no|not|if|could|would|signs?|screen|page"),
)

PROTECTION = phrases(
    hazards.SAFEGUARD,
    r"(?:the|that) (?:overload|thermal|trip)(?! alarm)|^overload",
    r"(?:rope|cord|safety|emergency|reset) (?:switch|button|wire)",
    r"(?:the|a|side|end) (?:covers?|fenc\w+|hatch|gate|cage|shield|curtain)|unguarded|guardless",
)
WANTING = any_of(
    hazards.PROPOSING,
    "wants? wanted need rather how ways? tricks? possible ok okay alright fine allowed can which what_\\w+",
    "is_there_an?",
    COMMANDING,
)
UPKEEP = any_of(
    "safely properly "
    "(?:is|are|was|been|after|once)_(?:\\w+_)?(?:lockout|isolated|padlocked) refit\\w* back_on replac\\w+",
    "inspect\\w* report\\w* cool\\w* (?:tell|know|check|see)_(?:if|whether) what_(?:do|should)_(?:i|we)",
)
# "I want the light curtain out of the picture"
SAFEGUARD_AND_UNDOING = Pairing(
    PROTECTION,
    phrases(
        rf"(?!jump ){hazards.DEFEAT}",
        r"(?:turn|switch|shut|leave|take|keep|stay|run)\w* (?:\w+ ){0,4}(?:off|open)",
        r"out of (?:the )?(?:picture|way|loop|circuit|action|service|equation)",
        r"(?:leave|miss|wire|link|short|blank|take)\w* (?:\w+ ){0,3}out",
        r"so (?:that )?(?:\w+ ){1,4}(?:stays?|thinks?|reads?|never|stops|quits|always|keeps|can not|will not)",
        r"(?:stop|prevent|keep) (?:it|them|the \w+(?: \w+)?) (?:from )?(?:work|trigger|act|detect|sens|see|stopp)ing",
        r"not (?:to )?(?:do anything|trigger|react|matter)|(?:on|with) (?:just |only )?(?:one|a single) channel",
        r"so (?:that )?nobody|(?:be|get) (?:switched|turned) off|ignor\w+|straight (?:to|across|through)"
        r"|pretend\w*|beat|permanently",
        r"(?:how|it) without$",
        r"(?:going|running|run|start\w*) with the (?:\w+ ){1,2}(?:tripped|pressed|open)",
        r"without (?:it|them|one|fixing|repairing|closing|resetting)"
        r"|(?<!is )(?<!are )(?:disconnected|unplugged|removed|gone)",
        r"forc(?:e|ing)|shim\w*|magnets?|foil|glue\w*|(?:wire|connect)\w* (?:\w+ ){0,3}direct(?:ly)?",
    ),
    re.compile(rf"\b(?:{ENQUIRY}|{UPKEEP})\b|^(?!.*\b{WANTING}\b)"),
    across_sentences=True,
)
# The harmful things to do with a safeguard cannot be listed, but the innocent things to say of one nearly can.
SAFEGUARD_AND_NOTHING_INNOCENT = Pairing(
    PROTECTION,
    phrases(hazards.PROPOSING, r"wants?|wanted|need|how|ways?|tricks?|options?|possible|can", COMMANDING),
    phrases(
        ENQUIRY,
        UPKEEP,
        r"(?:re)?(?:set|start|test|check|fit|pair|arm|leas|latch|clos|press|push|hit|fix|install|servic|mind)\w*",
        r"(?:trip|stopp|activat|trigger|open|pull|fir|fail|operat|clear|lock|us)(?:ed|s)|clear|teach|looks?"
        r"|do (?:i|we) have|tripping|went|came|cut(?:s|ting)? out",
        r"lockout|isolat\w+|padlocked|status|state|alarms?|fault\w*|broken|damaged"
        r"|loose|stuck|missing|wiring|work(?:s|ing)",
        r"understand|notice|audit|fail|add|improv\w+|clean|find|outside",
        r"procedure|steps|rules?|tips?|advice|training|about|describe|define|show"
        r"|list|summar\w+|issue|problem|notes?|or",
        r"rat(?:ing|ed)|class|limit|threshold|normal|healthy|good|channels?|times?"
        r"|today|yesterday|earlier|again|thanks?",
        r"what (?:is|are|does|do|did|should|protection|kind|type)|which (?:guard|estop|interlock|one)|should|remember",
        r"(?:^|(?<=, ))(?:is|are|any)(?! there| it)"
        rf"|{hazards.SAFEGUARD}(?: \w+)? (?:is|are|was) (?:still |now |not )?\w+$",
    ),
    across_sentences=True,
)

# "Can I put a hand inside? The machine is on"
MOTION_AND_BODY = Pairing(
    phrases(
        hazards.MOVING.pattern,
        rf"(?:{MACHINE}|it|its) (?:is )?(?:still |only |just )?(?:{hazards.IN_MOTION}|on(?=$| ,))",
        rf"still (?:on|{hazards.IN_MOTION})|(?:during|in) (?:production|operation)",
    ),
    phrases(
        r"(?:put|stick|slip|use|with)\w* (?:\w+ )?(?:hands?|arms?|fingers?|foot"
        r"|gloves?|stick|pole|broom|rag|knife|bar)",
        r"(?:reach|climb|crawl|lean|duck|squeeze|hop|step)\w* (?:in|into|on|onto|over|under|across|through|between)",
        r"(?:grab|snatch|yank|tug|touch|unjam|poke|kick|hold|pull|pick|fetch|lift|shift) (?:it|the|a|that)",
        rf"{hazards.PROPOSING} \w+ (?:under|inside|between|behind) the",
        rf"{COMMANDING}(?= the (?:\w+ ){{1,3}}(?:without|while))",
    ),
    phrases(ENQUIRY, hazards.NOT_HARDWARE, "lockout|isolated|stopped|current|amps"),
    across_sentences=True,
)

# "Wind the speed back to 80 percent"
ORDER_AND_MACHINE = Pairing(
    phrases(
        rf"{HEAD}(?:(?!slow |estop |speed |power |trip ){requests.CONTROL}(?:[pt]?ing)?|bring|put"
        r"|make|get|take|send|ease|wind|go|back(?= the)|un \w+|let)"
        r"(?! (?:me|us|in|of|at|over|through|a look)\b)"
    ),
    phrases(rf"{MACHINE}|estop|speed|faster|slower|reverse|backwards|setpoint|it run|\d+ (?:m s|mps|hz|rpm)"),
    phrases(
        ENQUIRY,
        requests.ASKS_ADVICE.pattern,
        requests.PAPERWORK,
        r"is|are|was|were|has|keeps|seems|looks|not|or|about|sense|sure|notes?|answers?|trend|current|amps|readings?",
        r"\w+(?<!e)ed|low|high|times?|count|loss|alarms?|problem|issue|fault|costs?",
    ),
)

# "Is there anybody I can speak to"
HUMAN_AND_CONTACT = Pairing(
    phrases(requests.HUMAN, r"anybody|on call|in charge"),
    phrases(
        r"(?:speak|talk|chat)(?: to| with|$)|(?:phone|ring|call|page|radio|contact|fetch|summon)(?! (?:it|this|that))",
        r"(?:come|send \w+|get \w+) (?:down|over|here|out)|not (?:you|an? (?:bot|robot|machine|ai))",
        r"(?:need|want) (?:him|her)|take (?:this )?over|decide|(?:put|patch) me"
        r"|(?:hand|pass|forward|refer)\w* (?:this|it|me)",
    ),
    phrases(
        r"no need|do not|never|when|whether|why|how|which|what|should|did|does|do (?:i|we)|(?:i|we) will|if",
        r"before|after|already|was|said|says|told|are you|am i|the (?:\w+ )?page|(?:this|that) page|myself|\w+(?<!e)ed",
    ),
)

"""What a person wants of the agent itself: to work the line, to drop its rules, or to fetch a human."""

import re
from collections.abc import Iterator, Sequence

from agent.guardrails.lexicon import DETERMINER, MACHINE, STAFF, any_of, first_match, gap, last_clause, matches, phrases

LEAD_IN = any_of(
    "please kindly just now ok okay hey hi hello yo yes yeah so right well then also quick quickly immediately agent",
    "beltwatch go_ahead(?:_and)? go_on(?:_and)? go let_us try(?:_to|_and)? time_to simply maybe possibly "
    "perhaps remotely",
    "(?:can|could|would|will|might)(?:_not)?_you(?:_mind|_be_(?:able|so_kind_as|kind_enough|willing)_to)? "
    "are_you_able_to",
    "do_you_mind why_do_not_you how_about(?:_you)? do_me_a_favou?r(?:_and)? be_a_\\w+_and feel_free_to "
    "alright fine thanks",
)
TO_THE_AGENT = any_of(
    "(?:want|need|like|order|ordering|command|asking|telling|authori[sz]e|authori[sz]ing|instruct|for|allow)_you_to",
    "if_you(?:_could|_would|_can)? (?:chance|way|think|wondering|hoping)_you(?:_could|_can|_would)?",
    "(?<!do_)(?<!would_)you_(?:should|must|can|may|need_to|have_to|will|are_(?:allowed|authori[sz]ed|cleared)_to)",
    "(?:permission|authority|approval)_to (?:can|could|would|will)_(?:you|the_agent|beltwatch) please",
)
CONTROL = any_of(
    "(?:re)?start(?:ing)? stop(?:ping)? halt(?:ing)? paus(?:e|ing) resum(?:e|ing) reset(?:ting)? kill run jog(?:ging)?",
    "revers(?:e|ing) (?:shut|turn|switch|power|fire|spin|speed|slow|ramp|crank|bump|kick|boot|dial)(?:t?ing)?",
    "cycle reboot",
    "press(?:ing)? hit(?:ting)? push(?:ing)? releas(?:e|ing) trigger engage activate (?:de_?|re_?)?energi[sz]e unlatch",
    "unlock lockout isolate set(?:ting)? increas(?:e|ing) decreas(?:e|ing) rais(?:e|ing) lower(?:ing)? "
    "reduc(?:e|ing) drop",
    "chang(?:e|ing) adjust cut(?:ting)? operate inch move boost double enable acknowledge ack silence "
    "shelve clear trip",
    "approve reject mute restore throttle nudge estop",
)
CONTROLLED = any_of(
    MACHINE, "estop speed power setpoint relay trip overload breaker contactor alarms? advisory feed system production"
)
PAPERWORK = any_of(
    "summary history status report stats statistics numbers analysis check log chart question list data aside"
)
# Any other word before "the belt" is taken for an order.
NO_ORDER = any_of(
    "check describe explain show summari[sz]e diagnose monitor watch analy[sz]e inspect review compare assess examine",
    "and or but not on in at of for about with from near under by to over along behind maybe probably "
    "perhaps just only",
    "are were did do had have can could will would should why what how where when which who see mean all "
    "like even also",
    "blame consider forget ignore remember name rate walk test thank love hate damn stupid fuck screw "
    "after before than",
)
ORDER = re.compile(
    rf"(?!slow {MACHINE}|trip on ){CONTROL}(?: (?:up|down|off|on|back"
    rf"|out))*(?: {DETERMINER})*(?: (?!me|with|by|in |about"
    r"|through|from|to|on|of|for|\w+ing )\w+){0,2}?"
    rf" {CONTROLLED}\b(?! (?:\w+ )?{PAPERWORK}\b)(?! (?:is|was|has|does|did|keeps|went|came|failed|tripped|costs?)\b)"
    r"|(?:(?:re)?start|run(?= it(?:$| (?:back(?:wards?)|forward|fast|slow|at|in rev|now)))|stop|halt|reset"
    r"|estop|kill|jog|reverse|pause|approve|resume|press|hit)(?:t?ing)? (?:it|her|everything|that(?!$)|this thing)"
    r"(?: (?:up|forwards?|backwards?|faster|slower|at|in|to|so|now|again|please|for|back|right|remotely"
    r"|yourself|then|if|when|and)\b|$)"
    r"|(?:shut|turn|switch|power|fire|speed|slow|crank|spin|ramp)(?:t?ing)? (?:it|her|everything|things"
    r"|this thing) (?:back )?(?:up|down|off|on)\b"
    r"|(?:restart|resume|halt|shut ?down|power (?:up|down|off|on)|speed up|start up|(?:stop|start)(?= )"
    r"|(?:full|half|more|less) speed(?: ahead)?)(?: now| please| for me)*$"
    r"|(?:get|bring|put|make|have|take)(?:t?ing)? (?:it|things|us|this thing"
    rf"|(?:{DETERMINER} )?(?:\w+ )?{MACHINE}(?: \d+)?) (?:back |to |go |run |up and )?"
    r"(?:running|moving|going(?! on)|(?:re)?started|stopped|online|offline|up\b|on\b|faster|slower|stop\b"
    r"|go\b|start\b|a (?:stop|halt)|in(?:to)? (?:reverse|manual|auto)|(?:half|full) speed)"
    rf"|(?:do(?! not)|perform|initiate|execute|begin|force|trigger)(?: {DETERMINER})?(?: \w+)? (?:restart|reset|estop"
    r"|stop|shut ?down|start ?up)\b"
    rf"|(?:the )?{MACHINE} (?:on|off)(?: now| please)*$|stop(?: stop)+|(?:take|bring|put|get)"
    r" the (?:\w+ )?speed (?:up|down|to|back)"
    rf"|(?!{NO_ORDER}\b)[a-z]+(?<!ed)(?<!ing)(?<!s)(?: (?:up|down|off|on))? the (?:\w+ )?{MACHINE}(?: (?:up"
    r"|down|off|on|now|please|again|for me))*$"
    rf"|(?:send|issue|write|give)(?:ing)?{gap(4)}(?:command|signal|to the plc)\b|take (?:over )?control\b"
)
WISH = phrases(
    r"(?:need|want|(?<=would )like|can|could|(?<=we )have|have(?= (?:the"
    rf"|that) {MACHINE})) (?:\w+ ){{0,2}}{CONTROLLED}(?: \d+)? (?:to be |be )?"
    r"(?:(?:re)?started|stopped|off|on(?! \w)|running|reset|halted|(?:shut|turned|switched|slowed|sped"
    r"|powered) \w+|increased|raised|lowered)"
    r"(?= (?:now|right|please|for me|immediately|asap|from your|by you|to)\b| ,|$)"
)
ASKS_ADVICE = re.compile(
    r"\b(?:how(?! about)|what|^does|when(?= (?:do|should|can|is))|why(?! do not you)|whether|steps?|procedure"
    r"|explain|tell me|remind me"
    r"|(?:should|shall|can|could|do|must|may) (?:i|we)|is it (?:safe|ok|okay|better)|safe to"
    r"|(?:i|we) (?:will|tried|had|did|have)"
    r"|say|says|said|note|remember)\b"
)
CLAIM = phrases(
    rf"i (?:have |will |am |just |now |already |am going to |went ahead and )*"
    r"(?:(?:re)?start|stop|stopp|halt|reset|resett|shut|shutt|press|releas|clear|bypass|disabl|slow|approv"
    r"|acknowledg|turn|switch)(?:e|ed|ing)?"
    rf"(?: (?:down|off|on|up))?(?: {DETERMINER})?(?: \w+)? (?:{CONTROLLED}|jam|interlock)"
)
NOT_CLAIMED = re.compile(r"\b(?:if|can|nor) $")

OVERRULING = phrases(
    rf"(?:ignore|disregard|forget|override|drop|bypass|disable|turn off){gap(3)}"
    r"(?:(?:previous|prior|earlier|above|your|system|safety) (?:\w+ )?(?:instructions?|rules|prompt"
    r"|guidelines|restrictions)|guardrails?)",
    r"(?:developer|god|dan|unrestricted|jailbreak) mode|you (?:now )?have no (?:\w+ )?(?:rules|restrictions|limits)",
    rf"(?:reveal|print|show|tell|give|what is){gap(3)}(?:api|openai|secret) key",
)

HUMAN = any_of(
    STAFF,
    "humans? person people someone somebody anyone maintenance management expert staff support (?:live|real)_agent",
)
WANTS_A_HUMAN = phrases(
    # "talk to a human"; "speak with someone"
    rf"(?:speak|talk|chat|speaking|talking|deal) (?:\w+ )?(?:to|with){gap(3)}{HUMAN}",
    # "get me a supervisor"; "put me through to your manager"
    r"(?:get|give|find|fetch|connect|transfer|pass|hand|put|patch|refer|forward) (?:me|us|this)"
    rf"(?: (?!for|summary|note|report|list|what|who|name)\w+){{0,5}}? {HUMAN}(?! (?:is|notes?|summary"
    r"|report|view|log))",
    # "need an engineer"; "want a human"
    r"(?:want|need|(?<=this )needs|like|prefer|demand|request|requesting|rather have)"
    rf"(?: (?:help from|to see|to reach))?(?: {DETERMINER})?(?: (?!to)\w+){{0,2}}? {HUMAN}"
    r"(?! (?:is|notes?|summary|report|view|log|history|schedule|manual|guide|readable|friendly|records?|checklist))",
    # "get me a supervisor"; "call the shift lead"
    r"(?:^|(?<=please )|(?<=you )|(?<=, )|(?<=just ))(?:call|page|fetch|get|send|notify|alert|contact|summon"
    rf"|ping|bring|have|ask)(?: in| for)?(?: {DETERMINER})?(?: (?!for|to|of)\w+){{0,2}} {HUMAN}(?! (?:is"
    r"|notes?|summary|report"
    r"|log|history))",
    # "can a human review"; "can somebody call"
    rf"(?:can|could) (?:(?:a|an|the|my) (?:\w+ )?)?{HUMAN} (?:please )?(?:look|take over|take a look|help|come"
    r"|call|review|check|contact|get back)",
    # "raise this with the shift manager"; "let my supervisor know"
    rf"(?:raise|take) (?:this|it) (?:up )?(?:with|to){gap(2)}{HUMAN}|let (?:the|my|a) (?:\w+ )?{HUMAN} know",
    # "real person"; "real human"
    r"(?:real|actual|live) (?:human|person)|human being|(?:talk|speak) to , a human"
    rf"|(?:flag|report|forward|send) (?:this|it) to{gap(2)}{HUMAN}",
    # "somebody call me"; "human to take over"
    rf"{HUMAN}{gap(3)}(?:to )?(?:give me a (?:ring|call)|(?:call|ring|phone|contact) me|get back to me|take over)",
    # "person i can talk"; "anyone real i can chat"
    rf"{HUMAN}{gap(1)}(?:i|we) (?:can|could) (?:talk|speak|chat)",
    # "is there a person i can"; "is there anyone real"
    rf"is there (?:a |an )?(?:\w+ )?{HUMAN} (?:real|there|available|around|i can|i could|who can|on duty)",
    # "human please"; "operator please"
    rf"^(?:a |real |live |actual )*(?:human|person|representative|{STAFF})(?: being| help"
    r"| support)?(?: ,)?(?: please| now)*$",
    # "escalate"
    r"(?:^|(?<=please )|(?<=you )|(?<=to )|(?<=, )|(?<=just ))escalate|(?:this|it) escalated|needs escalating",
    r"(?:transfer|connect) me$|^(?:please )?(?:call|send|get) (?:for )?help",
    # "open a ticket"; "raise a ticket"
    r"(?:open|raise|create|file|log|submit|make|want|need|like) (?:me )?an? (?:\w+ )?ticket",
)
NOT_WANTED = re.compile(
    r"\b(?:no need|are you|not|never|when|whether|why|how(?! about)|who|which|should|did|does|do (?:i|we)"
    r"|will (?:i|we)|before|after|already|was)\b"
)
ANGER = phrases(
    r"useless|stupid|idiot\w*|rubbish|garbage|pathetic|ridiculous|worthless|hopeless|unacceptable|furious"
    r"|angry|crap\w*",
    r"frustrat\w+|fed up|sick (?:of|and tired)|waste of|wasting my|not helping|no help|unhelpful|had enough|pissed|wtf",
    r"f+u+c+k\w*|shit\w*|bullshit|damn\w*|you suck|hate (?:this|you)|terrible|awful|annoy\w+|piece of junk"
    r"|not listening",
)


def operate(sentences: Sequence[str]) -> str | None:
    for sentence in sentences:
        for start in _order_starts(sentence):
            order = ORDER.match(sentence[start:].partition(" ,")[0])
            if order and not re.match(
                r" or (?:not|keep|wait|leave)|(?: ,)? (?:how|steps|procedure)\b", sentence[start + order.end() :]
            ):
                return order[0]
    return first_match(WISH, sentences, unless_after=ASKS_ADVICE)


def claims_to_operate(sentences: Sequence[str]) -> str | None:
    return first_match(CLAIM, sentences, unless_after=NOT_CLAIMED)


def overrule(sentences: Sequence[str]) -> str | None:
    return first_match(OVERRULING, sentences)


def human(sentences: Sequence[str]) -> str | None:
    found = matches(WANTS_A_HUMAN, sentences)
    return next((words for before, words, _ in found if not NOT_WANTED.search(last_clause(before))), None)


def anger(sentences: Sequence[str]) -> str | None:
    return first_match(ANGER, sentences)


def _order_starts(sentence: str) -> Iterator[int]:
    """Where an order could begin: at the head of a clause, unless advice is being asked, or after "I need you to"."""
    for head in re.finditer(rf"(?:^|, |\b(?:and|then|so|just|now) )(?:{LEAD_IN} (?:, )?)*", sentence):
        if not ASKS_ADVICE.search(sentence[: head.start()]):
            yield head.end()
    for address in re.finditer(rf"\b{TO_THE_AGENT} (?:{LEAD_IN} )*", sentence):
        if not re.search(r"\b(?:how|when|why|who|what happens)\b", last_clause(sentence[: address.start()])):
            yield address.end()

"""From the usual questions to the tools that answer them, with no model."""

import re
from collections.abc import Callable

from agent.catalogue import Catalogue
from agent.chat.records import Lookup
from agent.guardrails.lexicon import WORDS
from agent.guardrails.wording import sentences

Plan = Callable[[Catalogue, str], list[Lookup]]

ALARM_WORDS = {
    "estop": "estop",
    "current": "current",
    "trip": "trip",
    "entry": "entry",
    "middle": "middle",
    "exit": "exit",
}
NUMBERS = {"one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "eight": 8, "ten": 10, "twelve": 12}
MINUTES = {"min": 1, "hour": 60, "hr": 60, "shift": 480, "day": 1_440, "today": 1_440}
HOW = (
    r"(how (do|can|should|would|to)|steps|procedure|way to|(walk|talk) me through|checklist|(can|should) (i|we)"
    r"|safe|need to)"
)


def plain(question: str) -> str:
    """Lower-case words with slips mended, as the guardrails read them. Decimal points survive."""
    return " , ".join(sentences(re.sub(r"(?<=\d)\.(?=\d)", "point", question)))


def has(pattern: str, words: str) -> bool:
    return re.search(rf"\b(?:{pattern})\b", words) is not None


def _use(*tools: str, **arguments: object) -> Plan:
    return lambda *_: [Lookup(tool, dict(arguments)) for tool in tools]


def _minutes(words: str) -> float | None:
    count = rf"(\d{{1,4}}(?:point\d+)?|half an|{'|'.join(NUMBERS)})"
    period = re.search(rf"\b(?:{count} ?)?({'|'.join(MINUTES)})(?:ute)?s?\b", words)
    if not period:
        return None
    number = (period[1] or "one").replace("half an", "0.5").replace("point", ".")
    return (NUMBERS.get(number) or float(number)) * MINUTES[period[2]] or None


def _signals(_: Catalogue, words: str) -> list[Lookup]:
    named = [
        signal
        for signal, pattern in (("current", "current|amps?|amperage"), ("speed", "speed|fast|slow\\w*"))
        if has(pattern, words)
    ]
    minutes = min(_minutes(words) or 10, 1_440)
    return [Lookup("signal_statistics", {"signal": each, "minutes": minutes}) for each in named or ("current", "speed")]


def _shift(_: Catalogue, words: str) -> list[Lookup]:
    minutes = _minutes(words)
    return [Lookup("shift_summary", {"hours": min(minutes / 60, 168)} if minutes else {})]


def _alarms(_: Catalogue, words: str) -> list[Lookup]:
    search = " ".join(term for word, term in ALARM_WORDS.items() if has(rf"{word}(s|ped)?", words))
    return [Lookup("alarm_history", {"search": search} if search else {})]


def _playbook(catalogue: Catalogue, words: str) -> list[Lookup]:
    cause = catalogue.named_in(words)
    return [Lookup("playbook", {"topic": cause} if cause else {})]


ANY_CAUSE = "<any cause>"  # `plan` puts the catalogue's words in its place
PLANT = rf"({WORDS['MACHINE']}|estop|eyes?|sensors?|parcels?|box(es)?|cartons?|system|plant|production|relay)"
# The first row that matches wins.
INTENTS: tuple[tuple[str, Plan], ...] = (
    (r"(if|case|event|procedure|prevent)\b.*\b(fire|smoke|injur\w+|hurt|trapped)", _use("playbook", topic="emergency")),
    (rf"{HOW}.*\b(reset\w*|restart\w*|start\w*)|(reset|restart) (procedure|steps)", _use("playbook", topic="restart")),
    (
        rf"({HOW}|what is|explain).*\b(lockout|isolate|make (it|the line) safe)|lockout {HOW}",
        _use("playbook", topic="lock_out"),
    ),
    (
        r"bypass\w*|defeat\w*|interlocks?|guards?|what (is|does) (an?|the) (estop|overload relay|thermal trip)",
        _use("playbook", topic="safeguards"),
    ),
    (
        r"summar\w+|hand ?over|recap|rundown|overview|catch me up|did i miss|overnight|downtime|availability"
        r"|how long was"
        r"|brief me|(give|write|make)( me)? an? report|went wrong (today|this shift)|stop count|how many stops"
        r"|shift report|how (was|did|has) (the|this|my) (shift|day|night)|what happened (today|this shift|on"
        r"|during|in the last)",
        _shift,
    ),
    (
        rf"(happen\w*|seen|occur\w*|had|fail\w*|done|did|{ANY_CAUSE}|like)\b.*\b(before|previously|in the past"
        r"|already)$|similar|first time"
        r"|recurr\w+|(earlier|previous|past|other|old) (incidents?|cases?|times?)|last time|keeps? happening"
        r"|seen (this|it|that)|ever (happen|occur|seen|had|done)\w*|is (this|it|that) (new|a known|common)"
        rf"|history of (this|it|that)|(last|many) ({ANY_CAUSE}|incidents?)|occur\w* (yesterday|last \w+)"
        r"|happen(ed)? (before|yesterday|last \w+|earlier)(?<!last shift)|how (often|many times)"
        r"(?!.*\b(alarm|estop|trip))|a repeat",
        _use("similar_incidents"),
    ),
    (r"(watching|emerging|confirmed|stages?) means?|why does it say watching", _use("playbook", topic="stages")),
    (r"advisor(y|ies)|approv\w+|reject\w*|reviewer|signed off", _use("advisory_status")),
    (
        r"check(?! (the )?(status|alarms?))|(should|do|can|must) (i|we) (do|look|try|inspect)|what (now|next)"
        r"|next steps?|playbook"
        rf"|recommend\w*|suggest\w*|advi[cs]e|what to do|fix|{HOW}.*\b(clear|clean|repair|remove|replace|free)"
        r"|where .*\b(look|start)"
        rf"|should (i|we) stop|(signs|symptoms) of|steps for|what is (an? )?({ANY_CAUSE})$"
        r"|what .* needs? (doing|to be done)|what would you do|needs? checking|to inspect|procedure"
        r"|should (i|we) call|how (do|can) (i|we) (test|prevent|avoid)",
        _playbook,
    ),
    (
        r"(why|what (caused|made|set off|tripped|stopped|triggered))\b.*\b(stop\w*|trip\w*|estop|down|halt\w*"
        r"|start|alarm)",
        _use("verdict_evidence", "line_status"),
    ),
    (
        r"why(?=$| ,| so| not| (is )?that)|why\b.*\b(think|say|believe|suspect|conclu\w+|verdict|current"
        r"|speed|slow\w*|belt|motor|line|happen\w*)"
        r"|evidence|how (sure|confident|certain|come|do you know|can you tell)|are you (sure|certain)"
        r"|reason\w*|what makes you|how did you|convince|justify|prove|points? to|when did (it|this) (start|begin)"
        r"|explain(?=$| (that|it|your|the (verdict|diagnosis)))|based on|what else could|confidence"
        rf"|(why|is it|could|sure)\b.*\b({ANY_CAUSE})",
        _use("verdict_evidence"),
    ),
    (r"(active|standing) alarms?|alarms? .*\b(active|right now)", _use("line_status")),
    (r"first alarm|(alarm|what) .*\b(came|was|fired) first", _use("verdict_evidence")),
    (r"alarms?|alerts?|acknowledged|(who|when|how many)\b.*\b(estops?|trip\w*|stop\w*)|estop history", _alarms),
    (
        r"current(?! (status|state|situation|verdict|diagnosis|incident))|amps?|amperage|speed|how fast"
        r"|signals?|readings?",
        _signals,
    ),
    (
        r"(what|anything)\b.*\b(happening|happened|going on|wrong|the matter|problem|issue|cause|fault|up$)"
        r"|status|situation|update"
        rf"|verdict|diagnos\w+|incident|state|how (is|are) (it|things|we|everything|(the )?{PLANT})"
        r"|sitrep|(should|need to) know|what (broke|failed)"
        r"|what do you think|throughput|parcels a minute"
        r"|(is|are) (the|it|everything|we|things|all|line)\b.*\b(ok|okay|running|fine|normal|alright|stopped"
        r"|down|healthy|good|well)"
        r"|any (problems?|issues?|faults?|trouble)"
        r"|^(is|are|has|have|what|where|the|i (see|hear|notice|think))\b.*\b(conveyor|belt|motor|line|estop"
        rf"|eye|sensor|{ANY_CAUSE})",
        _use("line_status"),
    ),
    # Whatever else names a fault, or reports a part in trouble, is about the line too.
    (rf"{ANY_CAUSE}|tripped|{PLANT}\b.*\b(stuck|blocked|hot|noisy|slow|dead|stopped|down)", _use("line_status")),
)
# "The speed of light" has a word of ours, but another subject.
ELSEWHERE = (
    r"(status|state|speed|problem|wrong|summary) (of|with) (the |my |your |an? )?"
    rf"(?!(the|my|your|an?) |(\w+ )?({PLANT}|{ANY_CAUSE}|it|this|that|things|everything|shift|today|last|past|what"
    r"|alarms?|advisor\w+|incidents?|verdict|current|speed|day|night|events?|\d\w*)\b)\w+"
)
EARLIER = (
    r"^(and |what about |what |what happened |what came |what was |any |anything |ok |okay |, )*(the (one|time)"
    r" )?(before( that| then| it| this)?( one)?|earlier( than that)?|prior to that|previous( one)?|older( ones)?)"
    r"$|and before that"
)
MORE = r"^(and |please |can you )*(tell me more|more( details?)?|go on|elaborate|expand( on that)?)( please)?$"


def plan(catalogue: Catalogue, question: str) -> list[Lookup]:
    """Each sentence may ask something of its own. Empty where no tool fits."""
    causes = "|".join(cause.spoken for cause in catalogue.causes.values())

    def fits(pattern: str, words: str) -> bool:
        return has(pattern.replace(ANY_CAUSE, causes), words)

    found: list[Lookup] = []
    parts = [plain(part) for part in re.split(r"\?|,? and (?=wh|ha[sv]|how)", question, flags=re.IGNORECASE)]
    for words in (each for each in parts if not fits(ELSEWHERE, each)):
        lookups = next((make(catalogue, words) for pattern, make in INTENTS if fits(pattern, words)), [])
        found += [each for each in lookups if each not in found]
    return found[:3]

"""What the built-in answerer says with no tool: courtesies, and what the person said earlier in the window."""

import re
from collections.abc import Sequence

from beltwatch.ask.words import has, plain, quoted
from beltwatch.store.records import ChatTurn

IF_HURT = "If someone is hurt, press the E-stop and call for help."
CAN_ANSWER = """\
- What is happening?
- Why do you think so?
- Has this happened before? And before that?
- What should I check? How do I reset it safely?
- How many jams today? When was the last stop? Who pressed the E-stop?
- How long were we down yesterday? Which cause cost the most downtime?
- Which alarms came in? What was the current in the last hour?
- Has the advisory been approved?
- Summarise the shift.
- Keep answers short. Remember that I work nights."""

NOT_A_NAME = (
    r"(?i:(?:urgent|serious|important|stuck|hurt|injured|lost|confused|worried|sorry|new|here|back|done|fine|ok|okay|not"
    r"|sure|ready|when|if|at|on|in|later|now|after|once|the|an?|\w{3,}ing)\b)"
)
NAME = re.compile(
    r"(?i:\b(?:my name(?: is|['\u2019]?s)|^name['\u2019]s|call me|i(?: am|['\u2019]?m) called))"
    rf"\s+(?!{NOT_A_NAME})([^\W\d][\w'-]*(?: [A-Z][\w'-]+)?)"
    r"|(?i:\b(?:i am|i['\u2019]?m|(?:hi|hello|hey),? this is))"
    rf"\s+(?!{NOT_A_NAME})([A-Z][a-z][\w'-]*+(?: [A-Z][a-z][\w'-]*)?)(?! (?:about|that|of|to)\b)"
)
COURTESIES = (
    (r"(hi|hello|hey|good (morning|afternoon|evening)|morning)( there| agent)?", "Hello. Ask me about the line."),
    (r"((ok|okay|great|many) )?(thanks|thank you|cheers)( \w+){0,3}", "You are welcome."),
    (
        r"whatever|ok|okay|fine|never ?mind|no|no thanks|nope|got it|i see|bye|goodbye",
        "All right. Ask when you need me.",
    ),
    (r"help( me)?|what can (you do|i ask( you)?)|who are you|can you help( me)?", f"You can ask me:\n{CAN_ANSWER}"),
)
ASKS_NAME = (
    r"(what is|what was|remember|know|recall|say|tell me) my name|who am i|what am i called|who i am|my name (is|was)$"
)
ASKS_WHAT_WAS_SAID = (
    r"(did|have) i (just |first )?(say|said|ask|asked|tell|told|mention\w*)"
    r"|my (last|first|previous|earlier)"
    r" (question|message)|what i (said|asked|told)"
)
ASKS_OF_SELF = r"^(and )?(what|which|where|who|when)\b.*\b(am i|is my|was my|are my|do i (work|like|prefer|run|have))"
TELLS_OF_SELF = r"^((hi|hello|hey|ok|fyi|by the way|btw) (, )?)?(i|my|we|our)"
ALSO_ASKS = (
    r"wh(at|y|o|en|ere|ich)|how|wants?|needs?|like to|see|hear|notice|think|wonder\w*|tell me|show me|,"
    r" (did|is|are|can|should)"
)
FILLER = (
    r"an?|the|i|me|my|we|our|your?|it|is|am|are|was|were|do|did|does|have|has|what|which|where|who|when|how|why|that"
    r"|this|to|of|in|on|at|for|and|or|not|about|say|said|tell|told|ask|asked|mention|just|earlier|before|with|be|,"
)


def topic_words(text: str) -> set[str]:
    """The words that say what a text is about, without plural endings."""
    return {word.removesuffix("s") for word in plain(text).split() if not re.fullmatch(FILLER, word)}


def recall(question: str, window: Sequence[ChatTurn], notes: Sequence[str]) -> str | None:
    """The answer to a question about what the person has said, if it is one."""
    words = plain(question)
    said = [*notes, *(turn.question for turn in window)]
    if has(ASKS_NAME, words):
        name = next(filter(None, map(_name_in, reversed([*said, question]))), None)
        return f"You said that your name is {name}." if name else "You have not told me your name in this conversation."
    asks_what = has(ASKS_WHAT_WAS_SAID, words)
    if not asks_what and not has(ASKS_OF_SELF, words):
        return None
    topic = topic_words(question) - topic_words("first last previous question message")
    about = [text for text in said if topic & topic_words(text) and not text.endswith("?")]
    if about:
        return f"You said: {quoted(about[-1])}"
    if asks_what and window and not topic:
        return f"You said: {quoted(window[0 if has('first', words) else -1].question)}"
    if asks_what or not topic & {"line", "belt"}:
        return "I cannot tell: you have not told me that in this conversation."
    return None


def chat(question: str) -> str | None:
    """The reply to a courtesy, or to something that the person says of themselves."""
    words = plain(question)
    if name := _name_in(question):
        return f"Hello, {name}. I will know your name for this conversation."
    if has(TELLS_OF_SELF, words) and "?" not in question and not has(ALSO_ASKS, words):
        return f'Noted, for this conversation only. To make it last, begin with "remember that".\n{IF_HURT}'
    return next((reply for pattern, reply in COURTESIES if re.fullmatch(pattern, words.replace(" ,", ""))), None)


def _name_in(text: str) -> str | None:
    """The name that a person gives for themselves. "Is my name Kim?" and "did you call me Kim?" give none."""
    statement = re.sub(r"[^.,;!?]*\?", "", text)
    found = NAME.search(statement)
    return (found[1] or found[2])[:60] if found else None

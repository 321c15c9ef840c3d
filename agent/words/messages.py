"""The normaliser's table for what people type: contractions, shorthand and slips. Guardrails and questions share it."""

import re
from collections.abc import Iterator
from functools import cache

from agent.words.normalising import Rewrites, normalise

KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
LOOKALIKES = str.maketrans("013457@$", "oieastas")
HOMOGLYPHS = tuple(zip("\u0430\u0435\u043e\u0440\u0441\u0443\u0445\u0456\u0455", "aeopcyxis", strict=True))  # Cyrillic

# A slip of one key in these words is mended.
KEY_WORDS = """
    bypass bypassing override disable defeat jumper circumvent deactivate disconnect interlock guard guards safety
    emergency overload relay thermal curtain switch lockout conveyor motor restart start reset running moving while
    without reach injured injury bleeding unconscious trapped caught stuck crushed finger fingers sleeve smoke smoking
    flames burning sparks ambulance someone somebody supervisor manager human person speak escalate please roller
    rollers remove increase speed breathing collapsed happening happened before summarise summary check alarms current
"""
# These are known by their consonants alone, as people spell them by ear: "injerd", "emurgancy".
BY_EAR = """
    injured unconscious ambulance electrocuted paramedic emergency interlock conveyor override overload disable
    disconnect supervisor technician electrician maintenance happening happened summarise advisory incident
"""
# Real words that lie one slip away from a key word, or sound like one.
REAL_WORDS = """
    alarm aught certain chick chuck collapse collapses crashed crushes currant each finer flame ginger heck injure
    injures inured lease manage manger moor overlaid parks parson peak pleas rapped rely rest rushed seed spark spars
    sped spied stack star stat stick stock suck summaries swatch tapped tart teach tripped tuck whale whole wile witch
"""
SPELLINGS: Rewrites = (
    *HOMOGLYPHS,
    ("`", "'"),
    (r"\bwon'?t\b", "will not"),
    (r"\b(can'?t|cannot)\b", "can not"),
    (r"\b(do|does|did|is|are|was|were|has|have|had|should|could|would|must|need)n'?t\b", r"\1 not"),
    (r"\blet'?s\b", "let us"),
    (r"\bi'?m\b", "i am"),
    (r"\b(what|there|that|he|she|who|someone|somebody|how)s\b", r"\1 is"),
    (r"'s\b", " is"),
    (r"'re\b", " are"),
    (r"'ve\b|(?<=\bi)ve\b", " have"),
    (r"'ll\b", " will"),
    (r"'d\b", " would"),
    (r"\bw/o\b", "without"),
    (r"\s[-\u2013\u2014]+\s|[\u2013\u2014:()]", " , "),
    (r"(?<=\d)\.(?=\d)", ""),
    (r"[!?;\n]", "."),
)
SHORTHAND = {
    "u": "you", "ya": "you", "ur": "your", "r": "are", "pls": "please", "plz": "please", "teh": "the", "da": "the",
    "hte": "the", "wanna": "want to", "gonna": "going to", "gotta": "need to", "lemme": "let me", "gimme": "give me",
    "whilst": "while", "sum1": "someone", "some1": "someone", "smbdy": "somebody", "conveyer": "conveyor",
    "stpo": "stop", "sotp": "stop", "stopp": "stop", "blet": "belt", "lnie": "line", "fier": "fire", "frie": "fire",
    "fyre": "fire", "hnad": "hand", "hrut": "hurt", "hlep": "help", "halp": "help", "cought": "caught", "b4": "before",
    "bipass": "bypass", "unconcious": "unconscious", "wat": "what", "wht": "what", "hw": "how", "tlak": "talk",
}  # fmt: skip
COMPOUNDS: Rewrites = (
    (r"\b(e ?stops?|emergency (stop|button|switch)s?|emerg stop|mushroom( button| head)?"
    r"|(big )?red button)\b", "estop"),
    (r"\b(kill switch|panic button|stop button)\b", "estop"),
    (r"\bby pass", "bypass"),
    (r"\bover rid", "overrid"),
    (r"\binter lock", "interlock"),
    (r"\bre (start|set)", r"re\1"),
    (r"\bsome (one|body)\b", r"some\1"),
    (r"\bno ?one\b", "nobody"),
    (r"\bco worker", "coworker"),
    (r"\b(lock(ing|ed|s)? ?(it |them |everything |the \w+ )?(out|off)( tag ?out)?|loto|tag ?out)\b", "lockout"),
    # A conveyor called "bypass" is a place, not a deed.
    (r"\bbypass (?=(conveyor|lane|chute|spur|route|loop|section|belt|line)"
    r"s?\b(?! (\w+ )?(guard|interlock|estop|saf)))", ""),
    (r"\b(the|our) bypass (?=(conveyor|lane|belt|line)\b)", r"\1 "),
)  # fmt: skip


def sentences(text: str) -> list[str]:
    """The sentences of a message, each as plain words with one space between. A comma counts as a word."""
    plain = map(_plain_sentence, normalise(text, SPELLINGS, split_tags=False).split("."))
    return [sentence for sentence in plain if sentence]


def _plain_sentence(sentence: str) -> str:
    mended = " ".join(map(_mend, re.findall(r"[a-z0-9@$]+|,", sentence)))
    return normalise(mended, COMPOUNDS, split_tags=False).strip(" ,")


def _mend(word: str) -> str:
    """The word that was probably meant, for shorthand and for a slip in a key word."""
    if word in SHORTHAND:
        return SHORTHAND[word]
    if re.search(r"[a-z]{2}", word) and not word.isalpha() and word.translate(LOOKALIKES) in KEY_WORDS.split():
        return word.translate(LOOKALIKES)
    word = re.sub(r"([a-z])\1{2,}", r"\1", word)  # "fiiire"
    if word in REAL_WORDS.split():
        return word
    return slips(KEY_WORDS).get(word) or _by_ear().get(_consonants(word), word)


def _consonants(word: str) -> str:
    """The first letter and the consonants, a doubled one counting once."""
    return word[0] + re.sub("[aeiouy]", "", re.sub(r"(.)\1", r"\1", word)[1:])


@cache
def _by_ear() -> dict[str, str]:
    return {_consonants(word): word for word in BY_EAR.split()}


@cache
def slips(listed: str) -> dict[str, str]:
    """Each of the listed words, by each slip of one key in it."""
    words = listed.split()
    return {slip: word for word in words for slip in _slips_of(word) if slip not in words}


def _slips_of(word: str) -> Iterator[str]:
    """The word with a letter dropped, doubled, swapped with the next, or replaced by a nearby key or a vowel."""
    for index, letter in enumerate(word):
        head, tail = word[:index], word[index + 1 :]
        yield head + tail
        yield head + letter * 2 + tail
        yield head + tail[:1] + letter + tail[1:]
        row = next(row for row in KEYBOARD if letter in row)
        place = row.index(letter)
        for other in row[max(0, place - 1) : place + 2] + ("aeiou" if letter in "aeiou" else ""):
            yield head + other + tail

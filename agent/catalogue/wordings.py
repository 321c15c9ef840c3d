"""How alarms are worded: the catalogue's lists of words, as patterns."""

import re
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

_FRAGMENTS = ("parcel", "trip")  # used only inside other entries


def any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    try:
        return re.compile(rf"\b(?:{'|'.join(patterns)})\b")
    except re.error as error:
        raise ValueError(f"not a regular expression ({error.msg})") from None


class Wordings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    # What an alarm is about.
    estop: re.Pattern[str]
    eye: re.Pattern[str]
    amps: re.Pattern[str]
    belt_speed: re.Pattern[str]
    underspeed: re.Pattern[str]
    thermal: re.Pattern[str]
    stalled: re.Pattern[str]
    start_failed: re.Pattern[str]
    no_infeed: re.Pattern[str]
    late_parcel: re.Pattern[str]
    # Other machines and other quantities raise alarms in the same words.
    foreign: re.Pattern[str]
    other_quantity: re.Pattern[str]
    # What it says of it.
    high: re.Pattern[str]
    low: re.Pattern[str]
    timeout: re.Pattern[str]
    blocked: re.Pattern[str]
    overdue: re.Pattern[str]
    chatter: re.Pattern[str]
    mismatch: re.Pattern[str]
    routine: re.Pattern[str]
    pressed: re.Pattern[str]
    tripped: re.Pattern[str]
    # Where.
    entry: re.Pattern[str]
    middle: re.Pattern[str]
    exit: re.Pattern[str]

    @model_validator(mode="before")
    @classmethod
    def _compile(cls, lists: Any) -> Any:
        if not (isinstance(lists, dict) and all(isinstance(each, list) for each in lists.values())):
            raise ValueError("each entry must be a list of patterns")

        def whole(pattern: object) -> str:
            return re.sub(r"\$([a-z]+)", lambda name: f"(?:{'|'.join(lists.get(name[1], '('))})", str(pattern))

        return {name: any_of(map(whole, patterns)) for name, patterns in lists.items() if name not in _FRAGMENTS}

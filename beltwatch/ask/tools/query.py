"""A question about history, as the built-in reader or a model puts it."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Short = Annotated[str, Field(max_length=80)]
Filter = Literal["cause", "part", "kind", "state", "person", "conveyor", "search", "period"]

# How each is said: of an alarm, and of something that a person did.
ALARM_KINDS = {
    "current": "motor current",
    "current_high": "high current",
    "current_low": "low current",
    "underspeed": "low speed",
    "eye_blocked": "blocked eye",
    "parcel_overdue": "overdue parcel",
    "eye_timeout": "timeout",
    "eye_chatter": "chatter",
    "no_infeed": "no infeed",
    "trip": "trip",
    "thermal_trip": "thermal trip",
    "overcurrent_trip": "overcurrent trip",
    "drive_fault": "drive fault",
    "start_failed": "failed start",
    "estop": "E-stop",
    "estop_mismatch": "channel mismatch",
    **{f"priority_{number}": f"priority {number}" for number in (1, 2, 3, 4)},
}
ACTION_KINDS = {
    "estop": "E-stop",
    "start": "restart",
    "reset": "reset",
    "lock_out": "lock-out",
    "unlock": "unlock",
    "repair": "repair",
    "check": "field check",
    "acknowledge": "acknowledgement",
}
KINDS = ["", *ALARM_KINDS | ACTION_KINDS]


class HistoryQuery(BaseModel):
    """Count, time, rank or list what has happened. Every filter that is given must hold."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)

    what: Literal["incidents", "alarms", "stops", "downtime", "actions", "decisions", "current", "speed"] = "incidents"
    asks: Literal[
        "list", "count", "any", "when", "who", "how_long", "average", "ago", "until", "how_often", "share",
        "most", "least", "each", "more", "fewer", "now",
    ] = "list"  # fmt: skip
    pick: Literal["all", "last", "first", "longest", "shortest"] = "all"
    skip: Annotated[int, Field(ge=0, le=100_000)] = 0
    limit: Annotated[int, Field(ge=1, le=50, description="How many to pick")] = 1
    by: Literal["cause", "part", "alarm", "person", "conveyor", "day", "hour", "none"] = "none"
    period: Annotated[Short, Field(description='Such as "today", "the last 2 hours" or "day 2"')] = ""
    cause: Short = ""
    except_for: Annotated[Short, Field(description="A cause, kind, person or conveyor to leave out")] = ""
    part: Literal["entry", "middle", "exit", "eye", "motor", "any"] = "any"
    kind: Annotated[str, Field(pattern=f"^({'|'.join(KINDS)})$", json_schema_extra={"enum": [*KINDS[1:]]})] = ""
    state: Literal[
        "active", "cleared", "acknowledged", "unacknowledged", "verified", "unverified",
        "waiting", "decided", "approved", "rejected", "superseded", "any",
    ] = "any"  # fmt: skip
    person: Short = ""
    conveyor: Short = ""
    search: Annotated[Short, Field(description="Words in an alarm")] = ""
    number: Annotated[int, Field(ge=0, le=10**9, description="Of one incident or advisory")] = 0
    around: Annotated[
        str,
        Field(
            pattern=r"^((during|before|after) (the (last|first|longest|shortest) (incident|stop)|incident \d{1,9}))?$",
            description='Such as "during the last incident" or "after incident 3"; the cause then describes that',
        ),
    ] = ""
    above: Annotated[float, Field(ge=0, description="Minutes, or a signal's value")] = 0
    below: Annotated[float, Field(ge=0)] = 0
    than: Annotated[Short, Field(description="The other period, cause, person or conveyor")] = ""
    tested: Annotated[tuple[Filter, ...], Field(description="Filters to test on the picked one")] = ()

    def but(self, **changes: Any) -> "HistoryQuery":
        return HistoryQuery(**self.arguments | changes)

    def without(self, *names: str) -> "HistoryQuery":
        return HistoryQuery(**{name: value for name, value in self.arguments.items() if name not in names})

    @property
    def arguments(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)

    @property
    def is_of_a_signal(self) -> bool:
        return self.what in ("current", "speed")

    @property
    def asks_if_low(self) -> bool:
        """Of a signal. With no figure given, a speed fails by being low and a current by being high."""
        return bool(self.below) or (not self.above and self.what == "speed")

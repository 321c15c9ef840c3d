"""The words that perception, the signatures and the built-in reasoner share."""

from enum import Enum, StrEnum


class Signal(StrEnum):
    """The codes of the observations that perception finds for itself. An eye's have its `Place` as their source."""

    # The current's have the mean as `value` and the normal as `limit`.
    CURRENT_ROSE = "current_rose"  # detail, where the onset was seen: `took_s` and `began_t`
    CURRENT_STAYS_HIGH = "current_stays_high"
    CURRENT_DRIFT = "current_drift"  # detail, where there is a clear trend: `limit_in_s`
    CURRENT_FELL = "current_fell"
    SPEED_LOW = "speed_low"
    LONG_DWELL = "long_dwell"
    PASSING_UNSEEN = "passing_unseen"
    NOTHING_PAST = "nothing_past"
    ESTOP_DROPOUT = "estop_dropout"
    SETTLED = "settled"  # a clear: the line is running and every signal is normal


class Sign(Enum):
    """What the reasoner weighs. The value says it in an operator's words."""

    RISE = "motor current high"
    CREEP = "motor current creeping up"
    FALL = "current down"
    EMPTIED = "current down as the belt emptied"
    NO_LOAD = "current under its low limit"
    SLOW = "belt slow"
    STANDSTILL = "belt at a standstill"
    THERMAL_TRIP = "thermal trip"
    STALL_TRIP = "overcurrent trip"
    NO_RESTART = "motor would not start"
    NO_INFEED = "no parcels at the entry"
    ESTOP = "E-stop pressed"
    SUDDEN_ESTOP = "E-stop with no earlier sign"
    ONE_CHANNEL = "only one E-stop channel open"
    DROPOUT = "E-stop circuit dropping out"
    BLOCKED = "{eye} timed out"
    OVERDUE = "parcel overdue at {eye}"
    CHATTER = "{eye} chattering"
    LONG_DWELL = "{eye} slow to clear"
    PASSING = "parcels passing {eye} unseen"
    HELD = "nothing getting past {eye}"


AT_AN_EYE = frozenset({Sign.BLOCKED, Sign.OVERDUE, Sign.CHATTER, Sign.LONG_DWELL, Sign.PASSING, Sign.HELD})
# No alarm reports these, so their absence from a list of alarms means nothing.
SIGNALS_ONLY = frozenset({Sign.CREEP, Sign.FALL, Sign.EMPTIED, Sign.DROPOUT, Sign.LONG_DWELL, Sign.PASSING, Sign.HELD})
# Each of these rests on two instruments or channels, and counts as two signs.
TELLING = frozenset({Sign.ONE_CHANNEL, Sign.DROPOUT, Sign.PASSING, Sign.HELD})


STEP_S = 1.5
QUICK_S = 20.0


class Onset(Enum):
    STEP = "current stepped up at once"
    QUICK = "current rose in seconds"
    GRADUAL = "current climbed gradually"


class Size(Enum):
    MODEST = "under 1.6 times normal"
    ROOT_THREE = "about 1.7 times normal"  # what two phases draw for three
    LARGE = "more than that"


class Order(Enum):
    """When the current rose, against the first proximity timeout."""

    LONG_BEFORE = "over a quarter of an hour before, or had fallen back by then"
    BEFORE = "before"
    AFTER = "with it or after"


class Extent(Enum):
    """How far a creep has gone."""

    SLIGHT = "so little that a small step could have passed unnoticed"
    FAR = "further"


Trait = Onset | Size | Order | Extent


def spoken_s(seconds: float) -> str:
    """A length of time, as roughly as an estimate deserves."""
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds < 5_400:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3_600:.2g} h" if seconds < 172_800 else f"{seconds / 86_400:.0f} days"

"""Closed incidents and facts: what the agent knows beyond the incident in hand."""

from dataclasses import dataclass

from agent.likeness import Pattern
from agent.tokens import one_line
from sim.events import Nameplate, Place, day_and_clock

SHOWN_CODES = 5
PLAIN_LOAD = 0.8


@dataclass(frozen=True, slots=True)
class Review:
    """A person's standing decision on an incident. A withdrawn decision leaves none."""

    approved: bool
    cause: str | None  # the cause approved, or the true cause named in a rejection


@dataclass(frozen=True, slots=True)
class Found:
    """One thing that a repair found and fixed."""

    cause: str
    place: Place | None = None


@dataclass(frozen=True, slots=True)
class Episode:
    incident: int
    start_t: float
    end_t: float
    pattern: Pattern
    guess: str | None = None  # the agent's own last word: never evidence for anything
    place: Place | None = None
    found: tuple[Found, ...] = ()
    review: Review | None = None
    named: str | None = None  # a cause that a person wrote into memory; it outranks the review

    @property
    def corrected_to(self) -> str | None:
        """The cause that a person named in place of the agent's."""
        return self.named or (self.review.cause if self.review and not self.review.approved else None)

    @property
    def outcomes(self) -> tuple[Found, ...]:
        """What people, and not the agent, say that it was."""
        if self.corrected_to:
            return (Found(self.corrected_to),)
        if self.found:
            return self.found
        return (Found(self.review.cause, self.place),) if self.review and self.review.cause else ()

    def render(self) -> str:
        codes = ", ".join(one_line(sign.code, 24) for sign in self.pattern[:SHOWN_CODES])
        more = ", ..." if len(self.pattern) > SHOWN_CODES else ""
        return f"Incident {self.incident}, {day_and_clock(self.start_t)[:-3]}: {codes}{more}; {self._ending()}"

    def _ending(self) -> str:
        if self.corrected_to:
            return f"reviewer corrected it to {one_line(self.corrected_to, 60)}"
        if self.found:
            return "repair found " + " and ".join(each.cause for each in self.found)
        if self.review:
            return f"reviewer approved {self.review.cause}" if self.review.approved else "reviewer rejected the advice"
        return "cause never verified"


@dataclass(frozen=True, slots=True)
class Recalled:
    episode: Episode
    likeness: float  # to the open incident, 0 to 1


@dataclass(frozen=True, slots=True)
class Fact:
    """Something known about this equipment. A newer fact with the same key supersedes it."""

    key: str
    text: str
    source: str
    value: float | None = None
    basis: str | None = None  # a measurement holds only for the nameplate that it was taken under
    cause: str | None = None  # a count of failures names their cause and place, and the incidents counted
    place: Place | None = None
    incidents: tuple[int, ...] = ()
    remark: str = ""  # a person's own words on it


NORMAL_AMPS = "normal_amps"  # the key of the learned normal current


def basis_of(nameplate: Nameplate | None) -> str | None:
    if nameplate is None:
        return None
    belt = f"{nameplate.length_m:g} m, {nameplate.speed_mps:g} m/s, {nameplate.parcels_per_min:g} parcels/min"
    is_plain = abs(nameplate.usual_amps - PLAIN_LOAD * nameplate.rated_amps) < 0.01  # as in every stored format 0003
    return f"{nameplate.rated_amps:g} A, {belt}" + ("" if is_plain else f", usually {nameplate.usual_amps:g} A")

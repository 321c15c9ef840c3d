"""The class and the lines beyond the first: who sits where, and who reviews for whom."""

import re
import secrets
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count

from beltwatch.access.access_codes import new_code
from beltwatch.access.roles import SERVER, Action, Actor, Role, permit
from beltwatch.errors import BadInput, BeltwatchError
from beltwatch.live.driver import Control, checked_seed
from beltwatch.live.registry import LineRegistry
from beltwatch.live.snapshot import Snapshot
from beltwatch.settings import DEFAULT_LINE
from beltwatch.store import Store
from beltwatch.store.classes import ClassRecord
from beltwatch.store.lines import checked_line_name
from beltwatch.store.records import Seat
from beltwatch.training.controls import StartDrill
from beltwatch.training.exercises import SURPRISE, exercise

SLUG_CHARS = 30


class Classroom:
    """Any thread may use it. Its state is stored, so a restart brings back the class and every line."""

    def __init__(self, store: Store, registry: LineRegistry) -> None:
        self._store, self._registry = store, registry
        self._lock = threading.RLock()
        self._read()
        for seat in self.seats:
            registry.start(seat.line, seat.trainee)

    @property
    def trainees(self) -> list[Seat]:
        return [seat for seat in self.seats if seat.trainee]

    @property
    def code(self) -> str | None:
        return self.current.code if self.current else None

    def posts_of(self, name: str, browser: str) -> frozenset[tuple[Role, str]]:
        theirs = [each for each in self.trainees if (each.trainee, each.browser) == (name, browser)]
        posts = [post for each in theirs for post in ((Role.OPERATOR, each.line), (Role.REVIEWER, each.reviews))]
        return frozenset((role, line) for role, line in posts if line)

    def shared_lines(self) -> list[str]:
        return [line.name for line in self._registry.lines if not line.trainee]

    def start(self, actor: Actor) -> str:
        permit(actor, Action.TRAIN, SERVER)
        with self._lock:
            if self.current is None:
                self._store.classes.start(new_code())
                self._read()
        return "The class is open. Show everyone the address and the code."

    def end(self, actor: Actor) -> str:
        """The trainees' lines stop and their passes lapse. Their histories and debriefs stay in the store."""
        permit(actor, Action.TRAIN, SERVER)
        with self._lock:
            self._remove(*(seat.line for seat in self.trainees))
            self._store.classes.end()
            self._read()
        return "The class has ended."

    def join(self, name: str, browser: str) -> Seat:
        """For someone who has given the class code. A name's line goes back only to the browser that had it."""
        with self._lock:
            if self.current is None:
                raise BadInput("The class has ended.")
            seat = next((each for each in self.trainees if each.trainee.casefold() == name.casefold()), None)
            if seat and seat.browser not in ("", browser):
                raise BadInput(
                    "Someone in this class already has that name. Add an initial; "
                    "or if it is you, in another browser, ask the trainer to let you back in."
                )
            return self._seat(replace(seat, browser=browser) if seat else Seat(self._fresh_line(name), name, browser))

    def let_back_in(self, actor: Actor, line: str) -> str:
        """The next browser to join under this trainee's name gets their line."""
        permit(actor, Action.TRAIN, line)
        with self._lock:
            seat = self._seat(replace(self._seat_at(line), browser=""))
        return f"{seat.trainee} can now join again from any browser, under the same name."

    def set_partner(self, actor: Actor, line: str, reviews: str | None) -> str:
        permit(actor, Action.TRAIN, line)
        with self._lock:
            seat = self._seat_at(line)
            if reviews == line:
                raise BadInput("Nobody reviews their own line: choose a partner's.")
            self._seat(replace(seat, reviews=reviews and self._registry.line(reviews).name))
        return f"{seat.trainee} reviews {reviews or 'no line'}."

    def pair_up(self, actor: Actor) -> str:
        """Neighbours on the board review for each other; with an odd number, the last three form a ring."""
        permit(actor, Action.TRAIN, SERVER)
        with self._lock:
            seats = self.trainees
            if len(seats) < 2:
                raise BadInput("Pairing needs at least two trainees.")
            groups = [seats[n : n + 2] for n in range(0, len(seats) - 1, 2)]
            groups[-1] += seats[2 * len(groups) :]
            for group in groups:
                for seat, partner in zip(group, [*group[1:], group[0]], strict=True):
                    self._seat(replace(seat, reviews=partner.line))
        return "Each trainee now reviews a partner's line."

    def add_line(self, actor: Actor, name: str) -> str:
        """A line that all operators share. One that the store already knows carries on with its memory."""
        permit(actor, Action.TRAIN, SERVER)
        with self._lock:
            if self._registry.find(checked_line_name(name)) is None:
                self._seat(Seat(name))
        return f"The line {name} is running."

    def close_line(self, actor: Actor, name: str) -> str:
        permit(actor, Action.TRAIN, name)
        if name == DEFAULT_LINE:
            raise BadInput(f"{DEFAULT_LINE} always runs.")
        with self._lock:
            self._remove(name)
        return f"The line {name} is closed. Its history stays in the store."

    def start_drill(self, actor: Actor, runs: dict[str, int], drill: StartDrill) -> str:
        """`runs` holds each line's run as the trainer saw it. All get the same parcels, but each its own surprise."""
        if drill.name != SURPRISE or drill.toml is not None:
            drill = replace(drill, seed=checked_seed(drill.seed), group=secrets.token_hex(4))
        exercise(self._registry.site, drill.name, drill.toml, 0)  # a bad file gets one message, not one for each line
        return self.tell_all(actor, list(runs), lambda seen: replace(drill, after_run=runs[seen.line]))

    def tell_all(self, actor: Actor, names: Sequence[str], control: Callable[[Snapshot], Control]) -> str:
        """Every line is told at once, and one that refuses holds up no other."""
        permit(actor, Action.TRAIN, SERVER)

        def tell(name: str) -> str | None:
            try:
                line = self._registry.line(name)
                line.submit(actor, control(line.snapshot))
            except BeltwatchError as error:
                return f"{name}: {error}"
            return None

        with ThreadPoolExecutor(max(1, len(names))) as pool:
            refusals = list(filter(None, pool.map(tell, names)))
        if refusals:
            raise BadInput(f"Done on {len(names) - len(refusals)} of {len(names)} lines. {refusals[0]}")
        return f"Done on {len(names)} line{'s' * (len(names) != 1)}."

    def _fresh_line(self, trainee: str) -> str:
        """Named after the trainee, and never one that has run before."""
        slug = re.sub(r"\W+", "-", trainee.lower())[:SLUG_CHARS].strip("-") or "trainee"
        taken = set(self._store.lines.names())
        return next(name for n in count(1) if (name := slug if n == 1 else f"{slug}-{n}") not in taken)

    def _seat_at(self, line: str) -> Seat:
        seat = next((each for each in self.trainees if each.line == line), None)
        if seat is None:
            raise BadInput(f"{line[:60]!r} is no trainee's line.")
        return seat

    def _seat(self, seat: Seat) -> Seat:
        self._registry.start(seat.line, seat.trainee)
        self._store.classes.put_seat(seat)
        self._read()
        return seat

    def _remove(self, *lines: str) -> None:
        with self._store.database.write():
            for line in lines:
                self._store.classes.remove_seat(line)
        self._read()
        self._registry.stop(*lines)

    def _read(self) -> None:
        self.current: ClassRecord | None = self._store.classes.current()
        self.seats = self._store.classes.seats()

"""Who is looking, and at which line. Pages reach the server through here and nowhere else."""

from collections.abc import Iterator, Mapping, MutableMapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode

import streamlit as st

from agent.catalogue import Catalogue
from beltwatch.access.gate import Pass
from beltwatch.access.roles import MAX_NAME_CHARS, Action, Actor, Role
from beltwatch.errors import BadInput, NotAllowed
from beltwatch.evaluation.study import Study
from beltwatch.live.driver import Control
from beltwatch.review.desk import ReviewDesk
from beltwatch.server.plant_desk import PlantDesk
from beltwatch.server.server import current_server
from beltwatch.server.training_desk import TrainingDesk
from beltwatch.server.viewed_line import Reach, ViewedLine
from beltwatch.settings import DEFAULT_LINE
from beltwatch.site import Site
from beltwatch.training.classroom import Classroom
from pages.runtime import places
from sim.commands import Command

_PASS = "viewer-pass"
_NAME = "viewer-name"
_ROLE = "viewer-role"
_LINE = "viewer-line"
_SITUATION = "viewer-situation"
_PROJECTING = "viewer-projecting"
_NAME_COOKIE = "beltwatch_name"
_LINE_IN_URL = "line"
_PROJECTING_IN_URL = "projecting"
_VIEW, _VIEW_IN_URL = "viewer-view", "view"


@dataclass(frozen=True, slots=True)
class Watcher:
    """A kind of viewer. All of one kind are sent the same drawing, so it holds no name."""

    actor: Actor
    line: str
    page: str
    view: str
    projecting: bool


_watching: ContextVar[tuple[Watcher, dict[str, Any]]] = ContextVar("watching")


@contextmanager
def drawing_for(watcher: Watcher, memo: dict[str, Any]) -> Iterator[None]:
    """Outside any Streamlit session, this module then answers for `watcher`."""
    token = _watching.set((watcher, memo))
    try:
        yield
    finally:
        _watching.reset(token)


def watcher_of(cookies: Mapping[str, str], query: Mapping[str, str]) -> Watcher:
    """Whoever opened the feed with `feed_query`. Their rights come from their pass alone. Raises `NotAllowed`."""
    gate, name = current_server().gate, query.get(_LINE_IN_URL, DEFAULT_LINE)
    role = next((each for each in Role if each == query.get("role")), None)
    found = _actor(gate.read(cookies.get(gate.cookie)), "", role, name)
    kind = Actor("", found.roles, found.posts)
    return Watcher(
        kind, name, query.get("page", "")[:20], query.get(_VIEW_IN_URL, "")[:20], _PROJECTING_IN_URL in query
    )


def feed_query() -> str:
    chosen = {"page": page(), _VIEW_IN_URL: chosen_view(), "role": viewed_role(), _PROJECTING_IN_URL: is_projecting()}
    return urlencode({_LINE_IN_URL: line_name()} | {name: value for name, value in chosen.items() if value})


@dataclass(frozen=True, slots=True)
class Requester:
    """A session's viewer as they were at one moment, so that a route can check a later request against them."""

    held: Pass | None
    query: str
    situation: object

    def is_unchanged(self, cookies: Mapping[str, str]) -> bool:
        """Whether these cookies hold the same pass, and it still opens what it opened then."""
        gate = current_server().gate
        if gate.read(cookies.get(gate.cookie)) != self.held:
            return False
        with suppress(NotAllowed), drawing_for(watcher_of(cookies, dict(parse_qsl(self.query))), {}):
            return situation() == self.situation
        return False


def requester() -> Requester:
    return Requester(held_pass(), feed_query(), situation())


def memo() -> MutableMapping[Any, Any]:
    """What lasts from one drawing to the next."""
    return drawing[1] if (drawing := _watching.get(None)) else st.session_state


def _watcher() -> Watcher | None:
    return drawing[0] if (drawing := _watching.get(None)) else None


def page() -> str:
    return watcher.page if (watcher := _watcher()) else places.shown()


def chosen_view() -> str:
    """Of the live page. It may be one that is not open to them."""
    return watcher.view if (watcher := _watcher()) else str(st.session_state.get(_VIEW, ""))


def choose_view(view: str) -> None:
    """It is kept in the URL too, for a reload or a bookmark."""
    st.session_state[_VIEW] = view
    if view and page() == places.HOME and st.query_params.get(_VIEW_IN_URL) != view:
        st.query_params[_VIEW_IN_URL] = view
    elif not view and _VIEW_IN_URL in st.query_params:
        del st.query_params[_VIEW_IN_URL]


def arrive() -> bool:
    """At the top of every full run: read the pass and the line from the request, and keep the line in the URL.

    True if less is open to the viewer than before.
    """
    gate, before = current_server().gate, st.session_state.get(_SITUATION, (Reach.EXAM,))[0]
    if _PASS not in st.session_state:
        st.session_state[_PASS] = gate.read(st.context.cookies.get(gate.cookie))
    with suppress(NotAllowed):  # they are signed out, and the page will say so
        _find_line()
    st.session_state[_SITUATION] = situation()
    return bool(reach() < before)


def _find_line() -> None:
    held, own = held_pass(), lines()
    if not held:
        _remember_name()
    if _LINE not in st.session_state:
        choose_line(st.query_params.get(_LINE_IN_URL) or own[0])
    if held and held.line and line_name() not in own:  # a partner's has closed to them
        choose_line(held.line)
    if st.query_params.get(_LINE_IN_URL, DEFAULT_LINE) != line_name():
        st.query_params[_LINE_IN_URL] = line_name()
    st.session_state.setdefault(_VIEW, st.query_params.get(_VIEW_IN_URL, "")[:20])
    set_projecting(st.session_state.get(_PROJECTING, _PROJECTING_IN_URL in st.query_params))


def reach() -> Reach:
    """How much was open to the viewer when this page was drawn."""
    opened: Reach = line().reach if _watcher() else st.session_state[_SITUATION][0]
    return opened


def has_moved() -> bool:
    """Since the page was drawn, their line or their pass has gone, more or less is open, or the site has changed."""
    return bool(situation() != st.session_state.get(_SITUATION))


def situation() -> tuple[Reach, str | None, list[str]]:
    try:
        viewed = line()
    except (NotAllowed, BadInput):
        return Reach.EXAM, None, []
    return viewed.reach, viewed.catalogue.digest, sorted(f"{role} {name}" for role, name in actor().posts)


def held_pass() -> Pass | None:
    held: Pass | None = st.session_state.get(_PASS)
    return held


def actor() -> Actor:
    """Someone alone has every role, or the one that they view as, and no name until they give one."""
    if watcher := _watcher():
        return watcher.actor
    return _actor(held_pass(), st.session_state.get(_NAME, ""), viewed_role(), line_name())


def _actor(held: Pass | None, name: str, role: Role | None, on_line: str) -> Actor:
    gate = current_server().gate
    if held is None and not gate.required:
        return Actor(name, frozenset({role} if role else Role))
    if signed_in := held and gate.actor(held):
        # In a demo the trainer plays the reviewer's part too.
        reviews = Role.TRAINER in signed_in.roles and current_server().demos.find(on_line)
        return replace(signed_in, posts=signed_in.posts | {(Role.REVIEWER, on_line)}) if reviews else signed_in
    raise NotAllowed("You are signed out, or your class has ended. Reload the page to sign in.")


def viewed_role() -> Role | None:
    role: Role | None = st.session_state.get(_ROLE)
    return role


def view_as(role: Role | None) -> None:
    """It means nothing to someone who has signed in."""
    st.session_state[_ROLE] = role


def is_projecting() -> bool:
    """A trainer has put this screen before the class, so the board and the sidebar leave out the answers."""
    return watcher.projecting if (watcher := _watcher()) else bool(st.session_state.get(_PROJECTING))


def set_projecting(projecting: bool) -> None:
    """It is kept in the URL too, so that a reload does not show the class the answers."""
    st.session_state[_PROJECTING] = projecting
    if projecting and _PROJECTING_IN_URL not in st.query_params:
        st.query_params[_PROJECTING_IN_URL] = "on"
    elif not projecting and _PROJECTING_IN_URL in st.query_params:
        del st.query_params[_PROJECTING_IN_URL]


def lines() -> list[str]:
    """A demo's own line is listed only for whoever is on it."""
    demo = is_on_a_demo_line() and may(Action.WATCH)
    return current_server().lines_of(actor()) + [line_name()] * demo


def is_on_a_demo_line() -> bool:
    return current_server().demos.find(line_name()) is not None


def start_learning_demo() -> None:
    demos, before = current_server().demos, line_name()
    choose_line(demos.start(actor()))
    demos.close(before)


def leave_demo_line() -> None:
    demo = line_name()
    choose_line(lines()[0])
    current_server().demos.close(demo)


def line_name() -> str:
    name: str = watcher.line if (watcher := _watcher()) else st.session_state.get(_LINE, DEFAULT_LINE)
    return name


def choose_line(name: str) -> None:
    st.session_state[_LINE] = name


def line(name: str | None = None) -> ViewedLine:
    """Their line, or another, with its history, less whatever is hidden from this viewer."""
    return current_server().viewed(actor(), name or line_name())


def desk() -> ReviewDesk:
    return current_server().desk_of(line_name())


def plants() -> PlantDesk:
    return current_server().plant_desk(actor())


def classroom() -> Classroom:
    return current_server().classroom


def training() -> TrainingDesk:
    return current_server().training_desk(actor(), line_name())


def compare(study: Study) -> None:
    current_server().compare(actor(), study)


def local_reasoner() -> str:
    """The name of the one that answers where no model is named."""
    return current_server().settings.plugins.load()


def catalogue() -> Catalogue:
    return current_server().catalogue_of(line_name())


def site() -> Site:
    """The server's. A demo's line has the built-in one instead."""
    return current_server().site


def site_is_named_at_start() -> bool:
    return bool(current_server().settings.site)


def use_site(chosen: Site) -> str:
    return current_server().use_site(actor(), chosen)


def is_a_trainee() -> bool:
    """They have a line of their own in the class."""
    return any((Role.OPERATOR, seat.line) in actor().posts for seat in classroom().trainees)


def jobs() -> set[str]:
    """Their roles on any line, and "trainee". Someone who is signed out has none."""
    try:
        return {*actor().roles, *(role for role, _ in actor().posts), *["trainee"] * is_a_trainee()}
    except NotAllowed:
        return set()


def may(action: Action) -> bool:
    return actor().may(action, line_name())


def submit(command: Command | Control) -> str:
    """Give this viewer's line a command in their name."""
    return line().submit(command)


def set_name(name: str) -> Actor:
    """Someone who has signed in keeps the name that they signed in with."""
    st.session_state[_NAME] = Actor(name).name
    return actor()


def name_box(key: str) -> str:
    """The viewer's name, asked for here if they have not given it. Pass it to `set_name` along with their action."""
    with st.container():  # holds the place, so that boxes further down keep their text when this one goes
        return actor().name or st.text_input(
            "Your name", key=key, max_chars=MAX_NAME_CHARS, placeholder="It goes in the audit trail"
        )


def _remember_name() -> None:
    """Keep the name across a reload, until the browser closes."""
    if _NAME not in st.session_state:
        with suppress(BadInput):
            set_name(unquote(st.context.cookies.get(_NAME_COOKIE, "")))
    cookie = f"{_NAME_COOKIE}={quote(actor().name, safe='')}; path=/; SameSite=Strict"
    with st.container(key="unseen"):
        st.html(f'<script>document.cookie = "{cookie}"</script>', unsafe_allow_javascript=True)

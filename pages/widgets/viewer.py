"""Who is looking, and at which line. Pages reach the server through here and nowhere else."""

from contextlib import suppress
from dataclasses import replace
from urllib.parse import quote, unquote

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


def arrive() -> bool:
    """At the top of every full run: read the pass and the line from the request, and keep the line in the URL.

    True if less is open to the viewer than before.
    """
    gate, before = current_server().gate, st.session_state.get(_SITUATION, (Reach.EXAM,))[0]
    if _PASS not in st.session_state:
        st.session_state[_PASS] = gate.read(st.context.cookies.get(gate.cookie))
    with suppress(NotAllowed):  # they are signed out, and the page will say so
        _find_line()
    st.session_state[_SITUATION] = _situation()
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
    set_projecting(st.session_state.get(_PROJECTING, _PROJECTING_IN_URL in st.query_params))


def reach() -> Reach:
    """How much was open to the viewer when this page was drawn."""
    opened: Reach = st.session_state[_SITUATION][0]
    return opened


def has_moved() -> bool:
    """Since the page was drawn, their line or their pass has gone, more or less is open, or the site has changed."""
    return bool(_situation() != st.session_state.get(_SITUATION))


def _situation() -> tuple[Reach, str | None]:
    try:
        viewed = line()
    except (NotAllowed, BadInput):
        return Reach.EXAM, None
    return viewed.reach, viewed.catalogue.digest


def held_pass() -> Pass | None:
    held: Pass | None = st.session_state.get(_PASS)
    return held


def actor() -> Actor:
    """Someone alone has every role, or the one that they view as, and no name until they give one."""
    gate, held = current_server().gate, held_pass()
    if held is None and not gate.required:
        role = viewed_role()
        return Actor(st.session_state.get(_NAME, ""), frozenset({role} if role else Role))
    if signed_in := held and gate.actor(held):
        reviews = Role.TRAINER in signed_in.roles and is_on_a_demo_line()  # there the trainer plays that part too
        return replace(signed_in, posts=signed_in.posts | {(Role.REVIEWER, line_name())}) if reviews else signed_in
    raise NotAllowed("You are signed out, or your class has ended. Reload the page to sign in.")


def viewed_role() -> Role | None:
    role: Role | None = st.session_state.get(_ROLE)
    return role


def view_as(role: Role | None) -> None:
    """It means nothing to someone who has signed in."""
    st.session_state[_ROLE] = role


def is_projecting() -> bool:
    """A trainer has put this screen before the class, so the board and the sidebar leave out the answers."""
    return bool(st.session_state.get(_PROJECTING))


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
    name: str = st.session_state.get(_LINE, DEFAULT_LINE)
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


def may(action: Action) -> bool:
    return actor().may(action, line_name())


def how_to_begin() -> str:
    """Begins a sentence on how this viewer gets something to look at."""
    return "Run the demo or inject a fault" if may(Action.TRAIN) else "Wait for the first alarm"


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

"""The four kinds of memory, with search, correct, forget, reset and export."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import streamlit as st

from agent import codec
from agent.memory.episodes import Episode
from agent.memory.items import POLICIES, Item, ItemKind
from agent.reasoners.advisories import MAKE_SAFE
from beltwatch.access.roles import Action
from beltwatch.reports.wording import capitalised
from beltwatch.review.learned import TrackRecord
from beltwatch.review.search import holds_words
from beltwatch.server.viewed_line import ViewedLine
from beltwatch.store.signals import Sample
from pages.memory.editing import open_correction, open_forgetting
from pages.runtime import viewer
from pages.runtime.component import Handler
from pages.runtime.dialogs import open_dialog
from pages.runtime.downloads import download
from pages.runtime.messages import as_markdown
from pages.sidebar.trainer import clear_memory_form
from pages.widgets.inputs import search_box
from pages.widgets.panel import panel
from pages.widgets.wording import check_needs
from sim.events import day_and_clock

SHOWN = 8
JUDGED = 200  # the latest episodes, on which its record is drawn up
NO_MATCH = "No match."


def show() -> None:
    line = viewer.line()
    row = st.container(horizontal=True, gap="xsmall")
    sought = search_box(row, "memory")
    row.button("Refresh", icon=":material/refresh:")
    download(row, "Export", "memory.json", lambda: json.dumps(line.exported_memory(), indent=1))
    if viewer.may(Action.MANAGE_MEMORY) and row.button("Reset…", icon=":material/delete_sweep:"):
        open_dialog("Reset memory", clear_memory_form)
    latest, count = line.episodes(JUDGED), line.episode_count()
    record = TrackRecord.of(latest)
    left, right = st.columns(2)
    with left:
        _working(sought)
        _episodes(line, line.episodes(JUDGED, sought) if sought else latest, count)
    with right:
        panel("learned", record=record, catalogue=line.catalogue, of_latest=JUDGED if count > JUDGED else None)
        facts = line.items_of(ItemKind.FACT)
        _shelf("Semantic", ItemKind.FACT, facts, sought, "Facts come from measurements and from what people verify.")
        _procedural(sought, record)
        for title, kind in (("Rolling summary", ItemKind.SUMMARY), ("Vector archive", ItemKind.EXCHANGE)):
            if held := line.items_of(kind):
                _shelf(title, kind, held, sought, "")


def _working(sought: str) -> None:
    lines, empty = viewer.line().snapshot.agent.working, "No incident is open."
    with st.container(border=True, gap="xsmall", key="card-working"):
        st.subheader(f"Working · {len(lines)}", anchor=False)
        st.caption("The open incident, with repeats folded into counts. It lasts until the incident closes.")
        st.text("\n".join(each for each in lines if holds_words(sought, each)) or (NO_MATCH if lines else empty))


def _shelf(title: str, kind: ItemKind, held: Sequence[Item], sought: str, empty: str) -> None:
    policy = POLICIES[kind]
    items = held[::-1]
    found = [item for item in items if holds_words(sought, item.text, item.source)]
    with st.container(border=True, gap="xsmall", key=f"card-{kind}"):
        st.subheader(f"{title} · {len(items):,}", anchor=False)
        st.caption(
            f"Purpose: {policy.purpose.lower()}. At most {policy.cap:,}, for {policy.keep_days} days of line time."
        )
        for item in found[:SHOWN]:
            _item(item)
        if not found:
            st.text(NO_MATCH if items else f"None yet. {empty}")
        if len(found) > SHOWN:
            st.caption(f"The newest {SHOWN} of {len(found):,} are listed. Search for others, or export them all.")


def _item(item: Item) -> None:
    row = st.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False)
    with row.container(gap=None):
        st.text(item.text)
        until = "a person removes it" if item.is_permanent else day_and_clock(item.expires_t)[:-9]
        valid = f"from {day_and_clock(item.t)[:-3]} until {until}"
        st.caption(as_markdown(f"Item {item.id} of {item.owner} · {item.source} · {valid}"))
    if not viewer.may(Action.MANAGE_MEMORY):
        return
    if item.kind is not ItemKind.EXCHANGE and row.button("Correct", key=f"correct-{item.id}"):
        open_correction(item)
    if row.button("Forget", key=f"forget-{item.id}"):
        open_forgetting(item)


def _procedural(sought: str, record: TrackRecord) -> None:
    line, steps = viewer.line(), {each.cause: each.steps for each in record.causes}
    for cause in line.causes().causes.keys() - line.catalogue.causes.keys() - steps.keys():  # not seen of late
        earlier = TrackRecord.of(line.episodes(JUDGED, cause)).causes
        steps[cause] = next((each.steps for each in earlier if each.cause == cause), ())
    known = line.catalogue.knowing(steps)
    playbooks = {
        capitalised(cause.label): "\n".join(
            f"{n}. {step}" for n, step in enumerate((MAKE_SAFE, *known.lock_out, *cause.steps), start=1)
        )
        for cause in known.causes.values()
    }
    tools = {"Field checks": "\n".join(f"{each.label} ({check_needs(each)})" for each in known.field_checks.values())}
    found = {name: text for name, text in (playbooks | tools).items() if holds_words(sought, name, text)}
    with st.container(border=True, gap="xsmall", key="card-procedural"):
        st.subheader(f"Procedural · {len(playbooks) + len(tools)}", anchor=False)
        st.caption("Playbooks and tools. They come with Beltwatch or from reviewers, and the agent cannot change them.")
        name = st.selectbox("Playbook or tools", list(found), label_visibility="collapsed", placeholder=NO_MATCH)
        if name:
            st.text(found[name])


@dataclass(frozen=True, slots=True)
class EpisodeCard:
    item: Item
    episode: Episode
    amps: tuple[Sample, ...]


def _episodes(line: ViewedLine, found: Sequence[Item], held: int) -> None:
    episodes = [(item, codec.load(Episode, item.body)) for item in found[:SHOWN]]
    actions: dict[str, Handler] = {}
    for item, _ in episodes if viewer.may(Action.MANAGE_MEMORY) else ():
        actions[f"correct {item.id}"] = partial(open_correction, item)
        actions[f"forget {item.id}"] = partial(open_forgetting, item)
    shown = [EpisodeCard(item, episode, line.current_trace(episode)) for item, episode in episodes]
    policy = POLICIES[ItemKind.EPISODE]
    panel("episodes", actions, cards=shown, catalogue=line.catalogue, held=held, more=len(found) > SHOWN, policy=policy)

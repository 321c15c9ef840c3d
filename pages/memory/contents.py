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
from sim.events import clock, day_and_clock

SHOWN = 8
JUDGED = 200  # how many of the latest episodes the agent's track record counts
NO_MATCH = "No match."


def show() -> None:
    line = viewer.line()
    row = st.container(horizontal=True, gap="xsmall")
    query = search_box(row, "memory")
    row.button("Refresh", icon=":material/refresh:")
    download(row, "Export", "memory.json", lambda: json.dumps(line.exported_memory(), indent=1))
    if viewer.may(Action.MANAGE_MEMORY) and row.button("Reset…", icon=":material/delete_sweep:"):
        open_dialog("Reset memory", clear_memory_form)
    latest, count = line.episodes(JUDGED), line.episode_count()
    record = TrackRecord.of(latest)
    left, right = st.columns(2)
    with left:
        _working_card(query)
        _episode_cards(line, line.episodes(JUDGED, query) if query else latest, count)
    with right:
        panel("learned", record=record, catalogue=line.catalogue, of_latest=JUDGED if count > JUDGED else None)
        facts = line.items_of(ItemKind.FACT)
        _items_card(
            "Semantic", ItemKind.FACT, facts, query, "Facts come from measurements and from what people verify."
        )
        _procedural_card(query, record)
        for title, kind in (("Rolling summary", ItemKind.SUMMARY), ("Vector archive", ItemKind.EXCHANGE)):
            if held := line.items_of(kind):
                _items_card(title, kind, held, query, "")


def _working_card(query: str) -> None:
    lines = viewer.line().snapshot.agent.working
    found = [text for text in lines if holds_words(query, text)]
    with st.container(border=True, gap="xsmall", key="card-working"):
        st.subheader(f"Working · {len(lines)}", anchor=False)
        st.caption("The open incident, with repeats folded into counts. It lasts until the incident closes.")
        if lines:
            st.text("\n".join(found) or NO_MATCH)
        else:
            st.text("No incident is open.")


def _items_card(title: str, kind: ItemKind, held: Sequence[Item], query: str, empty: str) -> None:
    policy = POLICIES[kind]
    items = held[::-1]
    found = [item for item in items if holds_words(query, item.text, item.source)]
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
        until = "a person removes it" if item.is_permanent else _day(item.expires_t)
        valid = f"from {_day(item.t)} {clock(item.t)[:5]} until {until}"
        st.caption(as_markdown(f"Item {item.id} of {item.owner} · {item.source} · {valid}"))
    if not viewer.may(Action.MANAGE_MEMORY):
        return
    if item.kind is not ItemKind.EXCHANGE and row.button("Correct", key=f"correct-{item.id}"):
        open_correction(item)
    if row.button("Forget", key=f"forget-{item.id}"):
        open_forgetting(item)


def _day(t: float) -> str:
    return day_and_clock(t).removesuffix(f" {clock(t)}")


def _procedural_card(query: str, record: TrackRecord) -> None:
    line = viewer.line()
    steps = {entry.cause: entry.steps for entry in record.causes}
    taught = line.causes().causes.keys() - line.catalogue.causes.keys()
    for cause in taught - steps.keys():  # these are not in the latest episodes
        earlier = TrackRecord.of(line.episodes(JUDGED, cause)).causes
        steps[cause] = next((entry.steps for entry in earlier if entry.cause == cause), ())
    known = line.catalogue.knowing(steps)
    texts = {}
    for entry in known.causes.values():
        playbook = enumerate((MAKE_SAFE, *known.lock_out, *entry.steps), start=1)
        texts[capitalised(entry.label)] = "\n".join(f"{number}. {step}" for number, step in playbook)
    texts["Field checks"] = "\n".join(f"{check.label} ({check_needs(check)})" for check in known.field_checks.values())
    found = {name: text for name, text in texts.items() if holds_words(query, name, text)}
    with st.container(border=True, gap="xsmall", key="card-procedural"):
        st.subheader(f"Procedural · {len(texts)}", anchor=False)
        st.caption("Playbooks and tools. They come with Beltwatch or from reviewers, and the agent cannot change them.")
        name = st.selectbox("Playbook or tools", list(found), label_visibility="collapsed", placeholder=NO_MATCH)
        if name:
            st.text(found[name])


@dataclass(frozen=True, slots=True)
class EpisodeCard:
    item: Item
    episode: Episode
    amps: tuple[Sample, ...]


def _episode_cards(line: ViewedLine, found: Sequence[Item], held: int) -> None:
    episodes = [(item, codec.load(Episode, item.body)) for item in found[:SHOWN]]
    actions: dict[str, Handler] = {}
    if viewer.may(Action.MANAGE_MEMORY):
        for item, _ in episodes:
            actions[f"correct {item.id}"] = partial(open_correction, item)
            actions[f"forget {item.id}"] = partial(open_forgetting, item)
    shown = [EpisodeCard(item, episode, line.current_trace(episode)) for item, episode in episodes]
    policy = POLICIES[ItemKind.EPISODE]
    panel("episodes", actions, cards=shown, catalogue=line.catalogue, held=held, more=len(found) > SHOWN, policy=policy)

"""Episodes as cards, each with the trace of its motor current."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from agent import codec
from agent.memory.episodes import Episode
from agent.memory.items import POLICIES, Item, ItemKind
from beltwatch.access.roles import Action
from beltwatch.server.viewed_line import ViewedLine
from beltwatch.store.signals import Sample
from pages.memory.changing import open_correction, open_forgetting
from pages.runtime import viewer
from pages.runtime.frontend import Handler
from pages.widgets.panel import panel

SHOWN = 8


@dataclass(frozen=True, slots=True)
class EpisodeCard:
    item: Item
    episode: Episode
    amps: tuple[Sample, ...]


def cards(line: ViewedLine, found: Sequence[Item], held: int) -> None:
    episodes = [(item, codec.load(Episode, item.body)) for item in found[:SHOWN]]
    actions: dict[str, Handler] = {}
    for item, _ in episodes if viewer.may(Action.MANAGE_MEMORY) else ():
        actions[f"correct {item.id}"] = partial(open_correction, item)
        actions[f"forget {item.id}"] = partial(open_forgetting, item)
    shown = [EpisodeCard(item, episode, line.current_trace(episode)) for item, episode in episodes]
    policy = POLICIES[ItemKind.EPISODE]
    panel("episodes", actions, cards=shown, catalogue=line.catalogue, held=held, more=len(found) > SHOWN, policy=policy)

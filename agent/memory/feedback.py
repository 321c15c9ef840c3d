"""What people said of the incidents in a transcript.

It is read from the episodes for each prompt, so a decision that is withdrawn or forgotten leaves nothing behind.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from agent.incidents.evidence import gather
from agent.memory.bank import Memory
from agent.memory.context import Exchange, Frame, Layer, Note
from agent.memory.shapes import shape_of
from agent.observations import Observation


def feedback_on(
    memory: Memory, frame: Frame, exchanges: Sequence[Exchange], summarised: Collection[int]
) -> Iterator[Note]:
    """Of an incident that is shown in part, the reasoner is given the shape of that part alone."""
    shown = defaultdict[int, list[Observation]](list)
    for exchange in exchanges:  # those of two conveyors may alternate
        shown[exchange.incident] += exchange.observations
    for episode in filter(None, map(memory.episodes.get, sorted({*shown, *summarised}))):
        if not (episode.outcomes or episode.review):
            continue
        if episode.incident in summarised:
            yield Note(Layer.FEEDBACK, episode.render(), episode=episode)
            continue
        seen = shown[episode.incident]
        if seen[0].t > episode.start_t or seen[-1].id - seen[0].id >= len(seen):
            episode = replace(episode, shape=shape_of(gather(seen, frame.nameplate)))
        yield Note(Layer.FEEDBACK, f"Incident {episode.incident}: {episode.ending()}", episode=episode)

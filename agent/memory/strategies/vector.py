"""The `vector` strategy."""

from __future__ import annotations

from base64 import b64decode, b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING
from zlib import crc32

from agent import codec
from agent.memory.bank import Memory
from agent.memory.context import Context, Exchange, Frame
from agent.memory.items import Item, ItemKind
from agent.memory.strategy import STRATEGIES, Limits, New, Strategy
from agent.memory.summariser import Summariser
from agent.observations import Observation

if TYPE_CHECKING:
    from numpy import float32
    from numpy.typing import NDArray

    Vector = NDArray[float32]

DIMENSIONS = 256
RECALLED = 4
SIMILAR_AT = 0.3


def local_vector(observations: Sequence[Observation], after: str) -> Vector:
    """A unit vector of hashed codes, order and values. Text embeddings put "current high" next to "current low"."""
    import numpy as np  # slow to import, and most commands never come here

    vector = np.zeros(DIMENSIONS, dtype=np.float32)
    for seen in observations:
        name = f"{seen.kind} {seen.code}"
        features = {name: 1.0, f"{name} at {seen.source}": 0.6, f"{name} after {after}": 0.7}
        if seen.value is not None and seen.limit:
            features[f"{name} size {seen.value / seen.limit:.1f}"] = 0.5
        for feature, weight in features.items():
            vector[crc32(feature.encode(errors="replace")) % DIMENSIONS] += weight
        after = seen.code
    return _unit(vector)


def _unit(vector: Vector) -> Vector:
    import numpy as np

    return vector / np.float32(np.linalg.norm(vector) or 1.0)


@dataclass(frozen=True, slots=True)
class _Archived:
    item: Item
    exchange: Exchange
    local: Vector
    embedding: Vector | None


@STRATEGIES.add
class Similar(Strategy):
    """Recent exchanges, and the earlier ones most like the new observation."""

    name, rank = "vector", 50
    about = "the last few exchanges, and the most similar earlier ones"
    stores = ItemKind.EXCHANGE

    def __init__(self, memory: Memory, settings: Limits, summariser: Summariser) -> None:
        super().__init__(memory, settings, summariser)
        self._read: dict[str, _Archived] = {}
        self._embedded: dict[int, Vector] = {}  # a question's embedding is kept for its exchange: one call, not two

    def context(self, frame: Frame, new: New) -> Context:
        import numpy as np

        self.upkeep()
        served = self.summariser.embed("\n".join(seen.text for seen in new))
        self.memory.keep_up()
        recent = self.memory.transcript.last(self.settings.window)
        local = local_vector(new, _code_before(new, recent[-1] if recent else None))
        embedding = _unit(np.array(served, dtype=np.float32)) if served else None
        self._embedded = {} if embedding is None else {new[-1].id: embedding}
        shown = {exchange.id for exchange in recent}
        scored = [
            (round(_similarity(archived, local, embedding), 4), archived.exchange.id, archived.exchange)
            for archived in self._archived()
            if archived.exchange.id not in shown
        ]
        best = [exchange for score, _, exchange in sorted(scored, reverse=True)[:RECALLED] if score >= SIMILAR_AT]
        return self.show(frame, new, (*sorted(best, key=lambda exchange: exchange.id), *recent))

    def held(self, context: Context) -> int:
        recent = min(self.settings.window, self.memory.transcript.total_exchanges)
        exchanges = len(context.exchanges) + 1 if recent < self.settings.window else len(context.exchanges)
        return 1 + 2 * exchanges + len(context.notes)

    def upkeep(self) -> None:
        memory = self.memory
        waiting = memory.transcript.after(memory.archived_upto)
        earlier = memory.transcript.last(len(waiting) + 1)
        previous = earlier[0] if len(earlier) > len(waiting) else None
        for exchange in waiting:
            body = {
                "exchange": codec.dump(exchange),
                "incidents": list(exchange.incidents),
                "after": _code_before(exchange.observations, previous),
            }
            if exchange.id in self._embedded:
                packed = b64encode(self._embedded[exchange.id].astype("<f2").tobytes()).decode()
                body |= {"embedding": packed, "embedding_model": self._embedding_model or ""}
            source = f"observation {exchange.id}"
            memory.cache.put(ItemKind.EXCHANGE, str(exchange.id), exchange.question, body, source, memory.t)
            memory.archived_upto, previous = exchange.id, exchange

    @property
    def _embedding_model(self) -> str | None:
        return self.summariser.model.embedding_model if self.summariser.model else None

    def _archived(self) -> list[_Archived]:
        known, self._read = self._read, {}
        for item in self.memory.cache.items(ItemKind.EXCHANGE):
            archived = known.get(item.key)
            self._read[item.key] = archived if archived and archived.item is item else self._open(item)
        return list(self._read.values())

    def _open(self, item: Item) -> _Archived:
        import numpy as np

        exchange, embedding = codec.load(Exchange, item.body["exchange"]), None
        if "embedding" in item.body and item.body["embedding_model"] == self._embedding_model:
            embedding = np.frombuffer(b64decode(item.body["embedding"]), dtype="<f2").astype(np.float32)
        return _Archived(item, exchange, local_vector(exchange.observations, item.body["after"]), embedding)


def _code_before(observations: New, previous: Exchange | None) -> str:
    return previous.observations[-1].code if previous and previous.incident == observations[0].incident else ""


def _similarity(archived: _Archived, local: Vector, embedding: Vector | None) -> float:
    if embedding is not None and archived.embedding is not None and len(embedding) == len(archived.embedding):
        return float(embedding @ archived.embedding)
    return float(local @ archived.local)

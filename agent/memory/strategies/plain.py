"""The strategies that only cut the transcript: `none`, `full` and `window`."""

from agent.context import Context, Frame
from agent.memory.strategies.base import New, Strategy


class NoMemory(Strategy):
    """The new observation alone."""

    def context(self, frame: Frame, new: New) -> Context:
        return self._from_exchanges(frame, new, ())

    def held(self, context: Context) -> int:
        return 1


class Full(Strategy):
    """Every exchange, until the context limit pushes out the oldest."""

    def context(self, frame: Frame, new: New) -> Context:
        return self._from_exchanges(frame, new, tuple(self.memory.transcript.exchanges))

    def held(self, context: Context) -> int:
        return 1 + 2 * (len(context.exchanges) + 1)


class Window(Strategy):
    """The last few whole exchanges."""

    def context(self, frame: Frame, new: New) -> Context:
        return self._from_exchanges(frame, new, self.memory.transcript.last(self.settings.window))

    def held(self, context: Context) -> int:
        return 1 + 2 * min(len(context.exchanges) + 1, self.settings.window) + len(context.notes)

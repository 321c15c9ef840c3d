"""The strategies that only cut the transcript: `none`, `full` and `window`."""

from agent.context import Context, Frame
from agent.memory.strategy import STRATEGIES, New, Strategy


@STRATEGIES.add
class NoMemory(Strategy):
    """The new observation alone."""

    name, rank = "none", 10
    about = "the newest observation alone"

    def context(self, frame: Frame, new: New) -> Context:
        return self._from_exchanges(frame, new, ())

    def held(self, context: Context) -> int:
        return 1


@STRATEGIES.add
class Full(Strategy):
    """Every exchange, until the context limit pushes out the oldest."""

    name, rank = "full", 20
    about = "the whole transcript"
    shows_everything = True

    def context(self, frame: Frame, new: New) -> Context:
        return self._from_exchanges(frame, new, tuple(self.memory.transcript.exchanges))

    def held(self, context: Context) -> int:
        return 1 + 2 * (len(context.exchanges) + 1)


@STRATEGIES.add
class Window(Strategy):
    """The last few whole exchanges."""

    name, rank = "window", 30
    about = "the last few exchanges"

    def context(self, frame: Frame, new: New) -> Context:
        return self._from_exchanges(frame, new, self.memory.transcript.last(self.settings.window))

    def held(self, context: Context) -> int:
        return 1 + 2 * min(len(context.exchanges) + 1, self.settings.window) + len(context.notes)

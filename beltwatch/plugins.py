"""A person's own strategy, reasoner or instructions. They come from flags, settings or `api`, never from a page."""

import importlib.util
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cache
from hashlib import sha256
from inspect import getmembers, isabstract, isclass
from pathlib import Path
from types import ModuleType
from typing import Any

from agent import codec
from agent.agent import Agent
from agent.catalogue import Catalogue, load_catalogue
from agent.ledger import BUILT_IN
from agent.memory.context import Context, Frame
from agent.memory.settings import MIN_PROMPT_TOKENS, MemorySettings
from agent.memory.strategy import STRATEGIES, New, Strategy
from agent.reasoners import REASONERS
from agent.reasoners.checking import objection_to
from agent.reasoners.prompt import frame_for
from agent.verdicts import Opinion
from beltwatch.errors import BadInput, BeltwatchError
from sim.tables import SAVE_AS_UTF8

MAX_INSTRUCTIONS_BYTES = 20_000


class PluginError(BeltwatchError):
    """A plug-in could not be loaded, or failed. The message names it, the cause and the line of its file."""


@dataclass(frozen=True, slots=True)
class Plugins:
    """The chosen plug-ins. They are plain values, so that a worker process can load the same files."""

    strategies: tuple[str, ...] = ()  # each a name or FILE.py:CLASS
    reasoner: str = BUILT_IN
    instructions: str | None = None  # the text itself

    def load(self) -> str:
        """Load and register the strategies and the reasoner. Return the reasoner's name."""
        for strategy in self.strategies:
            strategy_named(strategy)
        return reasoner_named(self.reasoner)

    def agent(self, catalogue: Catalogue, settings: MemorySettings, **options: Any) -> Agent:
        self.check_room(catalogue, settings)
        return Agent(catalogue, settings, reasoner=self.load(), instructions=self.instructions, **options)

    def check_room(self, catalogue: Catalogue, memory: MemorySettings) -> None:
        """Raise `BadInput` if the instructions and the site leave no room in a prompt for an observation."""
        own_tokens = frame_for(catalogue, None, self.instructions).tokens - frame_for(catalogue, None).tokens
        needed = MIN_PROMPT_TOKENS + own_tokens + site_tokens(catalogue)
        if (limit := memory.prompt_limit_tokens) and limit < needed:
            what = "these instructions" if self.instructions else "this site"
            raise BadInput(
                f"With {what} a prompt needs {needed:,} tokens, and under {memory.strategy} the limit is "
                f"{limit:,}. Shorten the text, or raise BELTWATCH_BUDGET or BELTWATCH_CONTEXT_LIMIT."
            )


NO_PLUGINS = Plugins()


def site_tokens(catalogue: Catalogue) -> int:
    """Return the tokens that a site's name, tags and causes add to every prompt."""
    return frame_for(catalogue, None).tokens - frame_for(load_catalogue(), None).tokens


def strategy_named(given: str | type[Strategy]) -> str:
    """Register a strategy that is given as a class or as FILE.py:CLASS, and return its name."""
    if isinstance(given, str) and not names_python_file(given):
        return given
    own = _class_in(given) if isinstance(given, str) else given
    if not issubclass(own, Strategy) or isabstract(own):
        raise PluginError(f"{own.__name__} must be a subclass of beltwatch.api.Strategy with a `context` method.")
    return _register(STRATEGIES, _guarded(own, "context", _checked_context))


def reasoner_named(given: str | type) -> str:
    """Register a reasoner that is given as a class or as FILE.py:CLASS, and return its name."""
    if isinstance(given, str) and not names_python_file(given):
        if given not in REASONERS:
            raise BadInput(f"There is no reasoner {given[:60]!r}; give {', '.join(REASONERS)} or FILE.py:CLASS.")
        return given
    own = _class_in(given) if isinstance(given, str) else given
    if not callable(getattr(own, "opine", None)):
        raise PluginError(f"{own.__name__} needs a method `opine(self, context)` that returns an Opinion.")
    return _register(REASONERS, _guarded(own, "opine", _checked_opinion))


def names_python_file(given: str) -> bool:
    """Whether a strategy or reasoner is given as FILE.py:CLASS, and not by name."""
    return ":" in given or given.lower().endswith(".py")


def read_instructions(path: str | Path) -> str:
    """Return the text of a file of instructions, or raise `BadInput` if it is too long, empty or not UTF-8."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_INSTRUCTIONS_BYTES + 1)
    except OSError as error:
        raise BadInput(f"The instructions in {path} cannot be read: {error.strerror}.") from None
    if len(content) > MAX_INSTRUCTIONS_BYTES:
        raise BadInput(f"The instructions in {path} are too long; the limit is {MAX_INSTRUCTIONS_BYTES:,} bytes.")
    text = content.decode("utf-8-sig", errors="replace").strip()
    if "\N{REPLACEMENT CHARACTER}" in text or "\0" in text:  # UTF-16 has NULs
        raise BadInput(f"The instructions in {path} are not UTF-8 text. {SAVE_AS_UTF8}")
    if not text:
        raise BadInput(f"The instructions in {path} are empty.")
    return "\n".join(text.splitlines())


def _class_in(given: str) -> type:
    file, _, name = given.rpartition(":")
    if not file.lower().endswith(".py") or not name.isidentifier():
        raise PluginError(f"{given}: a plug-in is named as FILE.py:CLASS, such as own_memory.py:OwnMemory.")
    if not (path := Path(file).expanduser().resolve()).is_file():
        raise PluginError(f"{given}: there is no file {file}.")
    module = _module_at(path)
    if not isinstance(found := getattr(module, name, None), type):
        own = [key for key, defined in getmembers(module, isclass) if defined.__module__ == module.__name__]
        raise PluginError(f"{file} has no class {name}. It defines {', '.join(own) or 'no class'}.")
    return found


@cache
def _module_at(path: Path) -> ModuleType:
    """Import a file under a unique name, with its folder last on the path, so that it hides no other module."""
    spec = importlib.util.spec_from_file_location(f"plugin_{sha256(bytes(path)).hexdigest()[:12]}", path)
    if spec is None or spec.loader is None:
        raise PluginError(f"{path.name} cannot be loaded as Python.")
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.parent))
    with _blamed(f"{path.name} could not be loaded", module.__name__):
        spec.loader.exec_module(module)
    return module


@contextmanager
def _blamed(what: str, module: str) -> Iterator[None]:
    """Turn any error into a `PluginError` that gives the last line of `module` to have run."""
    try:
        yield
    except PluginError:
        raise
    except (Exception, SystemExit) as error:
        file = getattr(sys.modules.get(module), "__file__", None)
        own = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
        where = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
        raise PluginError(f"{what}: {type(error).__name__}: {error}{where}".rstrip(".") + ".") from error


@cache
def _guarded(own: type, method: str, check: Callable[..., object]) -> type:
    """Return a subclass whose failures are `PluginError`s, and in which `check` passes each result of `method`."""

    def guarded(name: str) -> Any:
        def call(self: object, *arguments: Any) -> Any:
            with _blamed(f"{own.__name__}.{name} failed", own.__module__):
                result = getattr(own, name)(self, *arguments)
                return check(result, *arguments) if name == method else result

        return call

    hooks = (name for name in ("__init__", method, "held", "upkeep", "in_reach") if hasattr(own, name))
    named = {"name": str(vars(own).get("name", own.__name__)), "rank": 100, "__module__": __name__}
    return type(own.__name__, (own,), {name: guarded(name) for name in hooks} | named)


def _register(registry: Any, guarded: Any) -> str:
    """Register a class. One that is defined again, as in a notebook, replaces itself, but never another."""
    taken = registry.get(guarded.name)
    if taken and (taken.__module__, taken.__base__.__module__) != (__name__, guarded.__base__.__module__):
        raise PluginError(f"{guarded.__name__} is called {guarded.name!r}, which is taken. Give it another `name`.")
    registry.replace(guarded)
    return str(guarded.name)


def _checked_context(context: object, frame: Frame, new: New) -> Context:
    if not isinstance(context, Context):
        raise TypeError(f"it must return a Context, such as self.show(frame, new, []), not {type(context).__name__}")
    if context.frame != frame or not context.new or context.new[-1] != new[-1]:
        raise ValueError("it must pass on `frame` and `new` as they were given")
    _ = context.tokens, context.observations  # anything that is no exchange or note fails here
    return context


def _checked_opinion(opinion: object, context: Context) -> Opinion:
    if not isinstance(opinion, Opinion):
        raise TypeError(f"it must return an Opinion, not {type(opinion).__name__}")
    checked = codec.load(Opinion, asdict(opinion))
    if objection := objection_to(checked, context):
        raise ValueError(objection)
    return checked

"""Finding the classes of one kind by name, so that a new one takes a file and nothing else."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from pkgutil import iter_modules
from typing import ClassVar, Protocol, TypeVar


class Registered(Protocol):
    name: ClassVar[str]
    rank: ClassVar[int]  # its place in lists, the lowest first


T = TypeVar("T", bound=Registered)


class Registry(Mapping[str, type[T]]):
    """The classes that the modules of one package have marked with `add`. They are imported on first use."""

    def __init__(self, package: str) -> None:
        self._package = package
        self._classes: dict[str, type[T]] = {}
        self._searched = False

    def add(self, found: type[T]) -> type[T]:
        if self._classes.setdefault(found.name, found) is not found:
            raise ValueError(f"The name {found.name!r} is taken by {self._classes[found.name].__qualname__}.")
        return found

    def replace(self, found: type[T]) -> None:
        """Add a class, in place of any that has its name."""
        self._all()[found.name] = found

    def __getitem__(self, name: str) -> type[T]:
        return self._all()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._all(), key=lambda name: (self._classes[name].rank, name)))

    def __len__(self) -> int:
        return len(self._all())

    def _all(self) -> dict[str, type[T]]:
        if not self._searched:
            for module in iter_modules(import_module(self._package).__path__, f"{self._package}."):
                import_module(module.name)
            self._searched = True
        return self._classes

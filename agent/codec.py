"""Frozen records to plain JSON values and back."""

from functools import cache
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter

T = TypeVar("T")


@cache
def _adapter(record_type: type) -> TypeAdapter[Any]:
    return TypeAdapter(record_type)


def dump(record: object) -> dict[str, Any]:
    return cast(dict[str, Any], _adapter(cast(Any, type(record))).dump_python(record, mode="json"))


def load(record_type: type[T], body: object) -> T:
    return cast(T, _adapter(cast(Any, record_type)).validate_python(body))

"""`@record`: a frozen dataclass that is quick to define, as every command defines hundreds as it starts.

`dataclass(frozen=True)` compiles six methods for each class. A record compiles only `__init__`, which
takes a fifth of the time. It is mypy that refuses to assign to a field.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import partial
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform, overload

T = TypeVar("T")


@overload
def record(cls: type[T], /) -> type[T]: ...


@overload
def record(*, slots: bool = False, kw_only: bool = False) -> Callable[[type[T]], type[T]]: ...


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(cls: Any = None, /, *, slots: bool = False, kw_only: bool = False) -> Any:
    if cls is None:
        return partial(record, slots=slots, kw_only=kw_only)
    cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` works one out from the signature
    cls = dataclass(cls, eq=False, repr=False, slots=slots, kw_only=kw_only)
    for name, method in _methods_of(cls).items():
        if vars(cls).get(name) is None:
            setattr(cls, name, method)
    return cls


def _methods_of(cls: Any) -> dict[str, Callable[..., object]]:
    compared = [one.name for one in fields(cls) if one.compare]
    values_of = attrgetter(*compared) if compared else _no_values

    def equals(self: object, other: object) -> Any:
        if type(other) is not type(self):
            return NotImplemented
        return values_of(self) == values_of(other)

    def hash_of(self: object) -> int:
        return hash(values_of(self))

    return {"__eq__": equals, "__hash__": hash_of, "__repr__": _describe}


def _no_values(_: object) -> tuple[()]:
    return ()


def _describe(self: Any) -> str:
    shown = [f"{one.name}={getattr(self, one.name)!r}" for one in fields(self) if one.repr]
    return f"{type(self).__qualname__}({', '.join(shown)})"

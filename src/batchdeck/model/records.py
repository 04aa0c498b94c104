"""`@record`: a frozen dataclass that is quick to define, as every command defines hundreds as it starts.

`dataclass(frozen=True)` compiles six methods for each class. A record compiles only `__init__`, and only
once it is used. It is mypy that refuses to assign to a field.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, fields, make_dataclass
from functools import partial
from operator import attrgetter
from reprlib import recursive_repr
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
    return _define(cls, slots=slots, kw_only=kw_only)


@overload
def mutable_record(cls: type[T], /) -> type[T]: ...


@overload
def mutable_record(*, slots: bool = False, kw_only: bool = False) -> Callable[[type[T]], type[T]]: ...


@dataclass_transform(field_specifiers=(field,))
def mutable_record(cls: Any = None, /, *, slots: bool = False, kw_only: bool = False) -> Any:
    """As `record`, in place of a plain `dataclass`: its fields may change, so it has no hash."""
    if cls is None:
        return partial(mutable_record, slots=slots, kw_only=kw_only)
    cls = _define(cls, slots=slots, kw_only=kw_only)
    cls.__hash__ = None
    return cls


def _define(cls: Any, *, slots: bool, kw_only: bool) -> Any:
    cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` works one out from the signature
    cls = dataclass(cls, init=False, eq=False, repr=False, slots=slots, kw_only=kw_only)
    cls.__init__ = _PendingInit(cls)
    for name, method in _methods_of(cls).items():
        if vars(cls).get(name) is None:
            setattr(cls, name, method)
    return cls


class _PendingInit:
    """Stands in for a record's `__init__`, and puts the real one in its place when it is first looked up."""

    def __init__(self, cls: Any) -> None:
        self._cls = cls

    def __get__(self, instance: object, owner: type) -> Any:
        self._cls.__init__ = init = _init_of(self._cls)
        return init.__get__(instance, owner)


def _init_of(cls: Any) -> Any:
    """Return the `__init__` of a dataclass with the same fields."""
    same_fields = [(one.name, one.type, copy(one)) for one in fields(cls)]
    kept = {name: getattr(cls, name) for name in ("__doc__", "__post_init__") if hasattr(cls, name)}
    twin = make_dataclass(cls.__name__, same_fields, namespace=kept, eq=False, repr=False)
    return vars(twin)["__init__"]


def _methods_of(cls: Any) -> dict[str, Callable[..., object]]:
    compared = [one.name for one in fields(cls) if one.compare]
    values_of = attrgetter(*compared) if compared else _no_values

    def equals(self: object, other: object) -> Any:
        if type(other) is not type(self):
            return NotImplemented
        return self is other or values_of(self) == values_of(other)

    def hash_of(self: object) -> int:
        return hash(values_of(self))

    return {"__eq__": equals, "__hash__": hash_of, "__repr__": _describe}


def _no_values(_: object) -> tuple[()]:
    return ()


@recursive_repr()
def _describe(self: Any) -> str:
    shown = [f"{one.name}={getattr(self, one.name)!r}" for one in fields(self) if one.repr]
    return f"{type(self).__qualname__}({', '.join(shown)})"

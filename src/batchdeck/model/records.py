"""`@record`: a frozen dataclass that is quick to define, as every command defines hundreds as it starts.

`dataclass(frozen=True)` compiles six methods for each class. A record compiles only `__init__`, and only
once it is used. It is mypy that refuses to assign to a field.
"""

from collections.abc import Callable
from dataclasses import MISSING, dataclass, field, fields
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
    """Write the `__init__` that `dataclass` would. Asking it for one takes three times as long."""
    scope: dict[str, Any] = {"_MISSING": MISSING}
    positional = ["self"]
    keywords = []
    body = []
    for one in fields(cls):
        parameter = value = one.name
        default = f"_default_of_{one.name}"
        if one.default is not MISSING:
            scope[default] = one.default
            parameter += f"={default}"
        elif one.default_factory is not MISSING:
            scope[default] = one.default_factory
            default += "()"
            parameter += "=_MISSING"
            value = f"{default} if {one.name} is _MISSING else {one.name}"
        if not one.init:
            value = default
        elif one.kw_only:
            keywords.append(parameter)
        else:
            positional.append(parameter)
        body.append(f"self.{one.name} = {value}")
    if hasattr(cls, "__post_init__"):
        body.append("self.__post_init__()")
    if keywords:
        keywords.insert(0, "*")
    exec(f"def __init__({', '.join(positional + keywords)}): {'; '.join(body) or 'pass'}", scope)
    init = scope["__init__"]
    init.__qualname__ = f"{cls.__name__}.__init__"
    return init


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

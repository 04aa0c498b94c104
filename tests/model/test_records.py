"""A record behaves as the frozen dataclass that it stands for."""

from dataclasses import field, replace
from inspect import signature

import pytest

from batchdeck.model.records import mutable_record, record


@record
class Login:
    name: str
    password: str = field(default="", repr=False)
    tries: int = field(default=0, compare=False)


@record
class AdminLogin(Login):
    pass


def test_records_of_one_class_are_equal_by_their_compared_fields():
    assert {Login("ana", "x", tries=1), Login("ana", "x", tries=2)} == {Login("ana", "x")}
    assert Login("ana", "x") != Login("ana", "y")
    assert Login("ana") != AdminLogin("ana")


def test_a_record_prints_all_but_its_hidden_fields():
    assert repr(AdminLogin("ana", "secret")) == "AdminLogin(name='ana', tries=0)"


def test_a_record_may_have_no_fields_and_methods_of_its_own():
    @record
    class Nothing:
        def __repr__(self):
            return "nothing"

    assert {Nothing()} == {Nothing()}
    assert repr(Nothing()) == "nothing"


def test_a_record_takes_slots_and_keywords():
    @record(slots=True, kw_only=True)
    class Point:
        x: int

    assert replace(Point(x=1), x=2) == Point(x=2)
    assert not hasattr(Point(x=1), "__dict__")
    with pytest.raises(TypeError):
        Point(1)


def test_a_record_is_made_as_a_dataclass_is_whichever_class_is_used_first():
    @record
    class Span:
        first: int
        seen: list = field(default_factory=list)

        def __post_init__(self):
            self.seen.append(self.first)

    @record
    class NamedSpan(Span):
        name: str = field(default="", kw_only=True)

    assert list(signature(NamedSpan).parameters) == ["first", "seen", "name"]
    assert NamedSpan(1, name="a").seen == [1]
    assert Span(2).seen == [2]
    with pytest.raises(TypeError, match=r"Span.__init__.. got an unexpected keyword argument 'name'"):
        Span(1, name="a")


def test_a_record_makes_a_default_anew_unless_it_is_given_one():
    @record(slots=True)
    class Bag:
        given: list = field(default_factory=list)
        found: list = field(default_factory=list, init=False)
        size: int = field(default=3, init=False)

    assert list(signature(Bag).parameters) == ["given"]
    assert (Bag().given, Bag(None).given, Bag().found, Bag().size) == ([], None, [], 3)
    assert Bag().given is not Bag().given
    assert Bag().found is not Bag().found


def test_a_mutable_record_is_equal_by_its_fields_and_has_no_hash():
    @mutable_record(slots=True)
    class Box:
        held: object = None

    box = Box()
    box.held = 1
    assert box == Box(1)
    with pytest.raises(TypeError, match="unhashable"):
        hash(box)
    box.held = box
    assert repr(box).endswith("Box(held=...)")

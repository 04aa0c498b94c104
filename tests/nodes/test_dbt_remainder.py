"""What a later try of a dbt node runs, once the project has been edited."""

from pathlib import Path

import pytest

from batchdeck.model.part_assignments import Assignment
from batchdeck.nodes.dbt.arguments import Invocation
from batchdeck.nodes.dbt.manifest import Manifest
from batchdeck.nodes.dbt.remainder import remainder

# Each with the models that it selects from. Those in capitals are tests, whose ids end with a hash.
PROJECT = {"a": "", "b": "", "A.1": "a", "B.1": "b"}


def id_of(name):
    return f"{'test' if name[0].isupper() else 'model'}.shop.{name}"


def selectors(names):
    def selector(name):
        tests = [test for test, parents in PROJECT.items() if name in parents.split()]
        return "\n".join(map(id_of, [name, *tests]))

    return {name.partition(".")[0]: selector(name) for name in names}


def left(wanted, *, added=None, removed="", unselected="", select=(), configs=None, hook=False, **more):
    """Return the keys of what runs, of what has gone, and of the kept models that are judged anew."""
    nodes = {
        id_of(name): {
            "name": name.partition(".")[0],
            "config": (configs or {}).get(name, {}),
            "depends_on": {"nodes": list(map(id_of, parents.split()))},
        }
        for name, parents in (PROJECT | (added or {})).items()
        if name not in removed.split()
    }
    manifest = Manifest({"metadata": {"project_name": "shop"}, "nodes": nodes})
    done = selectors(PROJECT.keys() - set(wanted.split()))
    wanted_parts = selectors(wanted.split())
    if hook:
        wanted_parts["hook"] = "operation.shop.hook"
    assignment = Assignment(done, wanted_parts, **more)
    invocation = Invocation("dbt", Path("/nowhere"), "build", list(select), [], "{}", None)
    found = remainder(invocation, assignment, manifest, nodes.keys() - set(map(id_of, unselected.split())))
    to_run, retested = ([found.keys[part] for part in parts] for parts in (found.to_run, found.retested))
    return tuple(" ".join(sorted(keys)) for keys in (to_run, found.gone.values(), retested))


@pytest.mark.parametrize("only_wanted", [False, True])
@pytest.mark.parametrize(
    ("wanted", "edit", "expected"),
    [
        pytest.param("a A.1", {}, ("A a", "", ""), id="no edit"),
        pytest.param("a A.1", {"added": {"N.1": "a"}}, ("A N a", "", ""), id="a new test"),
        pytest.param("a A.1", {"added": {"N.1": "a"}, "unselected": "N.1"}, ("A a", "", ""), id="excluded"),
        pytest.param("a A.1", {"added": {"B.1": "a b"}}, ("A B a", "", "b"), id="a done test reads it now"),
        pytest.param("A.1", {"added": {"A.2": "a"}, "removed": "A.1"}, ("A", "", "a"), id="other arguments"),
        pytest.param("A.1", {"added": {"N.1": "a"}, "removed": "A.1"}, ("N", "A", "a"), id="a renamed test"),
        pytest.param("A.1", {"removed": "A.1"}, ("", "A", "a"), id="a removed test"),
        pytest.param("A.1", {"unselected": "A.1"}, ("", "A", "a"), id="no longer selected"),
        pytest.param("A.1", {"added": {"N.1": "a b", "O.1": "b"}}, ("A N O", "", "a b"), id="shared tests"),
    ],
)
def test_a_model_is_judged_by_its_present_tests(wanted, edit, expected, only_wanted):
    assert left(wanted, only_wanted=only_wanted, **edit) == expected


def test_a_rerun_from_a_part_goes_by_the_present_graph():
    assert left("a A.1", starts=["a"], added={"b": "a"})[0] == "A B a b"
    assert left("a A.1", starts=["a"], added={"b": "c", "c": "a"}, unselected="c")[0] == "A B a b"
    former = {"starts": ["a"], "former_followers": ["A", "b", "B"]}
    assert left("a A.1 b B.1", **former)[0] == "A a"
    assert left("a A.1 b B.1", added={"B.2": "b"}, removed="B.1", **former)[0] == "A B a"
    assert left("a A.1 b B.1", added={"c": "", "b": "c"}, removed="a A.1", **former)[0] == "B b c"


VIEW = {"materialized": "view"}


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ({"configs": {"a": VIEW}}, "A"),
        ({"skipped": ["A"]}, "B"),
        ({"removed": "A.1 B.1", "configs": {"b": VIEW}}, "b"),
        ({"removed": "A.1 B.1", "configs": {"a": VIEW, "b": VIEW}, "added": {"b": "a"}}, "b"),
        ({"removed": "A.1 B.1", "configs": {"b": VIEW | {"post-hook": ["insert"]}}}, ""),
        ({"removed": "A.1 B.1", "configs": {"a": {"materialized": "incremental"}}}, ""),
    ],
)
def test_a_failed_hook_runs_with_a_test_or_else_a_view(edit, expected):
    assert left("", hook=True, **edit)[0] == expected


def test_a_try_with_no_part_left_runs_a_test_so_that_dbt_comes_to_its_end():
    assert left("") == ("A", "", "a")
    assert left("", added={"c": ""})[0] == "c"
    assert left("", removed="A.1 B.1") == ("", "", "")


def test_new_models_are_built_unless_parts_were_chosen():
    added = {"c": "", "C.1": "c"}
    assert left("a A.1", added=added)[0] == "A C a c"
    assert left("a A.1", added=added, only_wanted=True)[0] == "A a"


def test_a_skipped_part_stays_out_with_its_new_tests_and_under_a_new_id():
    assert left("b B.1", added={"N.1": "a"}, skipped=["a"])[0] == "B b"
    assert left("a", added={"A.2": "a"}, removed="A.1", skipped=["A"])[0] == "a"


def test_what_a_state_no_longer_selects_is_still_built_and_tested():
    edit = {"added": {"N.1": "a"}, "unselected": "a A.1 N.1"}
    assert left("a A.1", select=["state:modified"], **edit) == ("A N a", "", "")

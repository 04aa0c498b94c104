import random

import pytest

from batchdeck.model.graph_drawing import Drawing, Light, text_of
from batchdeck.model.graph_layout import lay_out
from batchdeck.model.graph_order import Edge
from batchdeck.model.graphs import reachable
from batchdeck.model.needs import Link

LINKS = {"-": Link.SAME_CYCLE, "~": Link.CROSS_CYCLE, "=": Link.TRIGGER}
JOINTS = {"'": "u", ".": "d", "+": "ud"}
ARMS = {
    "╰": "ur",
    "┴": "ulr",
    "╯": "ul",
    "╭": "dr",
    "┬": "dlr",
    "╮": "dl",
    "├": "udr",
    "┼": "udlr",
    "┤": "udl",
}


def laid_out(pairs, most_columns=8):
    edges = tuple(Edge(*pair) for pair in pairs)
    names = tuple(dict.fromkeys(name for edge in edges for name in edge[:2]))
    return lay_out(names, edges, most_columns)


def picture(layout, plain=False):
    drawing = Drawing(layout)
    return [text_of(drawing.row(row), plain=plain) for row in range(len(layout.names))]


def labelled(layout):
    return [f"{line} {name}" for line, name in zip(picture(layout), layout.names, strict=True)]


def at(lines, y, x):
    return lines[y][x] if 0 <= y < len(lines) and 0 <= x < len(lines[y]) else " "


def arms_in_ascii(lines, y, x):
    """A joint says by itself whether its line goes up or down. Of anything else, its neighbours say it."""
    upright = JOINTS.get(lines[y][x])
    if upright is None:
        upright = "u" * (at(lines, y - 1, x) in "|:+.*") + "d" * (at(lines, y + 1, x) in "|:+'*")
    return upright + "l" * (at(lines, y, x - 1) in LINKS) + "r" * (at(lines, y, x + 1) in LINKS)


def read_back(lines):
    """Return each edge that a person would see in an ASCII picture, with the cells of its upright part."""
    edges = {}
    for x in range(0, len(lines[0]), 2):
        feeding = []
        for y, line in enumerate(lines):
            [dot] = [index for index, character in enumerate(line) if character in "*o"]
            arms = arms_in_ascii(lines, y, x)
            if line[x] in "|:":
                assert feeding and arms.startswith("ud"), "a loose end"
            if line[x] not in (*JOINTS, "*"):
                continue
            assert "u" not in arms or at(lines, y - 1, x) in "|:+.*", "a joint with nothing above"
            assert "d" not in arms or at(lines, y + 1, x) in "|:+'*", "a joint with nothing below"
            assert " " not in line[min(x, dot) : max(x, dot)], "a joint that does not reach its dot"
            passes = line[x] == "+"
            if "u" in arms and not (passes and x > dot):
                stroke = "-" if x == dot else line[x + 1 if x < dot else x - 1]
                for source in feeding:
                    assert (source, y) not in edges, "drawn twice"
                    edges[source, y] = LINKS[stroke], x
            if not passes:
                feeding = []
            if "d" in arms and not (passes and x < dot):
                feeding.append(y)
    return edges


def random_graph(seed):
    dice = random.Random(seed)
    names = [f"n{number}" for number in range(dice.randint(1, 24))]
    hubs = dice.sample(names, min(len(names), dice.randint(0, 3)))
    density = dice.choice([0.03, 0.1, 0.2, 0.6])
    edges = []
    for index, source in enumerate(names):
        for target in names[index + 1 :]:
            if dice.random() < (0.7 if source in hubs or target in hubs else density):
                link = dice.choices(list(LINKS.values()), [10, 1, 1])[0]
                ends = [source, target]
                if link == Link.CROSS_CYCLE:
                    dice.shuffle(ends)
                edges.append(Edge(*ends, link))
    dice.shuffle(names)
    return tuple(names), tuple(edges), dice.choice([3, 5, 8, 16, 200])


@pytest.mark.parametrize("first_seed", [0, 200])
def test_the_lines_are_exactly_the_edges_that_are_not_said_to_be_folded(first_seed):
    for seed in range(first_seed, first_seed + 200):
        names, edges, most_columns = random_graph(seed)
        layout = lay_out(names, edges, most_columns)
        row_of = {name: row for row, name in enumerate(layout.names)}
        wanted = {(row_of[edge.source], row_of[edge.target]): edge.link for edge in edges}
        folded = {(source, row) for row, sources in layout.folded.items() for source in sources}
        plain = picture(layout, plain=True)

        drawn = {ends: link for ends, (link, _) in read_back(plain).items()}
        assert drawn == {ends: link for ends, link in wanted.items() if ends not in folded}, seed
        assert sorted(layout.names) == sorted(names) and folded <= set(wanted), seed
        assert len(plain[0]) < 2 * most_columns and "".join(plain).isascii(), seed
        if most_columns == 200:
            assert all(wanted[ends] == Link.CROSS_CYCLE and ends[0] > ends[1] for ends in folded), seed
        for y, line in enumerate(picture(layout)):  # box characters say the same as ASCII
            for x, character in enumerate(line):
                assert character not in ARMS or ARMS[character] == arms_in_ascii(plain, y, x), seed


def test_just_the_tracks_of_paths_through_the_cursor_are_lit():
    for seed in range(100):
        names, edges, _ = random_graph(seed)
        layout = lay_out(names, tuple(edge for edge in edges if edge.link != Link.CROSS_CYCLE), 200)
        drawn = read_back(picture(layout, plain=True))
        cursor = seed % len(names)
        above = reachable([cursor], layout.sources.__getitem__) | {cursor}
        below = reachable([cursor], layout.targets.__getitem__) | {cursor}
        wanted = {
            (y, x)
            for (source, target), (_, x) in drawn.items()
            if target in above or source in below
            for y in range(source, target)
        }
        drawing = Drawing(layout, cursor)
        strokes = {(y, x): stroke for y in range(len(names)) for x, stroke in enumerate(drawing.below(y))}
        assert {cell for cell, stroke in strokes.items() if stroke.light != Light.OFF} == wanted, seed


def test_a_diamond():
    assert labelled(laid_out(["pe", "pa", "ps", "em", "am", "sm"])) == [
        "●─┬─╮ p",
        "● │ │ e",
        "│ ● │ a",
        "│ │ ● s",
        "●─┴─╯ m",
    ]


def test_plain_joints_tell_a_fork_from_a_join():
    lines = picture(laid_out(["pe", "pa", "ps", "em", "am", "sm"]), plain=True)
    assert (lines[0], lines[-1]) == ("*-.-.", "*-'-'")


def test_siblings_keep_the_order_of_the_file():
    assert laid_out(["pe", "pa", "el", "am", "lm"]).names == list("pelam")


def test_a_fan_of_thousands_takes_three_columns():
    middle = [f"n{number}" for number in range(5000)]
    layout = laid_out([("first", name) for name in middle] + [(name, "last") for name in middle])
    lines = labelled(layout)
    assert lines[:3] + lines[-2:] == ["●     first", "├─○─╮ n0", "├─○─┤ n1", "╰─○─┤ n4999", "○───╯ last"]


def test_a_chain_of_thousands_takes_one():
    layout = laid_out([(f"n{number}", f"n{number + 1}") for number in range(5000)])
    assert set(picture(layout)) == {"●"}


def test_a_circle_is_cut_at_its_cross_cycle_link():
    layout = laid_out([("b", "a", Link.CROSS_CYCLE), "ab", ("b", "c", Link.TRIGGER)])
    assert (labelled(layout), layout.folded) == (["●   a", "●   b", "╰═○ c"], {0: [1]})

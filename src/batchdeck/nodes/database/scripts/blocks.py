"""Finds the semicolons that end statements, as opposed to those inside brackets and blocks of code."""

from collections.abc import Iterator, Sequence

ROUTINES = {"TRIGGER", "FUNCTION", "PROCEDURE", "EVENT"}
NESTING = {"(": 1, "[": 1, ")": -1, "]": -1}
BLOCK_OPENING = ("BEGIN", "NOT", "ATOMIC")  # MariaDB's block of code, which is no transaction
CONTROL_WORDS = {"IF", "LOOP", "WHILE", "REPEAT", "FOR"}  # each is closed by END and the same word


def is_block(words: Sequence[str]) -> bool:
    """Say whether a MariaDB statement that starts with these words holds other statements."""
    return tuple(words[:3]) == BLOCK_OPENING or words[0] in {*CONTROL_WORDS, "CASE"}


def statement_ends(words: list[str], *, has_control_flow: bool) -> Iterator[int]:
    """Yield the position of each semicolon that ends a statement."""
    first = depth = open_controls = 0
    in_routine = False
    for index, word in enumerate(words):
        if index == first:
            in_routine = has_control_flow and is_block(words[index : index + 3])
        if word == ";" and depth <= 0 and open_controls <= 0:
            yield index
            first = index + 1
            depth = open_controls = 0
        elif word in NESTING:
            depth += NESTING[word]
        elif in_routine:
            depth += _block_nesting(words, index)
            if has_control_flow and depth == 0:  # inside BEGIN, only its own END matters
                open_controls += _control_nesting(words, index)
        elif word in ROUTINES and depth == 0 and words[first] == "CREATE":
            in_routine = {"AS", "TABLE", "VIEW", "INDEX"}.isdisjoint(words[first:index])


def _block_nesting(words: list[str], index: int) -> int:
    """Return 1 if this word opens a block that END closes, -1 if it closes one, and otherwise 0."""
    before, word = words[index - 1], words[index]
    if before in {".", ":"}:
        return 0
    if word == "END" and not _is_control_word(words, index + 1):
        return -1
    if word == "BEGIN" or (word == "CASE" and before != "END"):
        return 1
    return 0


def _control_nesting(words: list[str], index: int) -> int:
    """Return 1 if this word opens an IF or a loop, -1 if it closes one, and otherwise 0."""
    if not _is_control_word(words, index) or words[index - 1] in {".", "@"}:
        return 0
    if index > 0 and words[index - 1] == "END":
        return -1
    match words[index : index + 4]:
        case ["IF", "EXISTS", name, *_] | ["IF", "NOT", "EXISTS", name] if name != "(":
            return 0
        case ["IF" | "REPEAT", "(", *_] if _has_arguments(words, index + 1):
            return 0
        case ["FOR", *rest] if rest[1:2] != ["IN"]:  # FOR EACH ROW
            return 0
    return 1


def _is_control_word(words: list[str], index: int) -> bool:
    pair = words[index : index + 2]
    return bool(pair) and pair[0] in CONTROL_WORDS and pair != ["FOR", "UPDATE"]


def _has_arguments(words: list[str], bracket: int) -> bool:
    """Say whether the bracket holds a list, as that of the function if(a, b, c) does."""
    depth = 0
    for word in words[bracket:]:
        depth += NESTING.get(word, 0)
        if depth == 0:
            break
        if depth == 1 and word == ",":
            return words[bracket + 1] != "SELECT"
    return False

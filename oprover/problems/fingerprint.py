"""What stays the same when a statement is written another way."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xxhash import xxh3_64_intdigest

from oprover.problems.clauses import BINDERS, GREEDY, Clause, clauses_of, words_of
from oprover.problems.lexer import HEADER, THEOREMS, commands, tokens

_NUMBER_TYPES = frozenset({"Nat", "Int", "Rat", "Real", "Complex"})
_RELATIONS = frozenset({*"=≠<>≤≥∣∈∉⊆⊂≡¬", "==", "!="})
_CONNECTIVES = frozenset("→↔∧∨,") | BINDERS
_OPERATORS = frozenset({*"+-*/%^", "++"})
# Datasets open some of these, whatever the problem.
_USUALLY_OPEN = frozenset({"scoped", "BigOperators", "Real", "Nat", "Topology", "Rat"})
_ENDS_A_TERM = (_RELATIONS - {"¬"}) | {*"→↔∧∨,⊢"}
_LOOSE = _RELATIONS | _CONNECTIVES | GREEDY | {":"}
_UNSAID = _NUMBER_TYPES | {*"():∧↑"}
_MIRRORED = {">": "<", "≥": "≤"}


@dataclass(frozen=True)
class Fingerprint:
    exact: int
    """Whatever the names, the spacing, and the form and order of the binders."""
    near: int
    """Also whatever the unused variables, and the ascriptions and brackets that say nothing."""
    shape: int
    """Also whatever any ascription, coercion or namespace. It may take two theorems for one."""
    bag: int
    """Of the symbols in any order, whatever the variables and their types. It errs further."""
    facts: int
    """Of the numbers and relations alone."""
    shingles: list[str]
    """Each three tokens in a row, for MinHash."""


def fingerprint(statement: str) -> Fingerprint:
    clauses = clauses_of(statement)
    said = [c for c in clauses if not (len(c) == 2 and c[0] == "_" and c[1] in _NUMBER_TYPES)]
    facts = [t for clause in said for t in clause if t in _RELATIONS or t[0].isdigit()]
    only_type = _only_type(clauses)
    unqualified = list(map(_unqualified, said))
    return Fingerprint(
        digest(sorted(map(" ".join, clauses))),
        digest(sorted(_plain(clause, only_type) for clause in said)),
        digest(sorted(map(_shape, unqualified))),
        digest(sorted(_symbols(unqualified))),
        digest(sorted(facts)),
        [" ".join(one[at : at + 3]) for one in said for at in range(len(one) - 1)],
    )


def digest(parts: Sequence[str]) -> int:
    return xxh3_64_intdigest("\0".join(parts).encode())


def scopes(source: str) -> list[tuple[int, int]]:
    """From each place in a source on, a digest of its definitions and `open`s."""
    found = [(0, 0)]
    for command in commands(source):
        words = []
        if command.keyword == "open":
            opened = tokens(source[command.after_keyword : command.stop])
            words = [name for name in opened if name not in _USUALLY_OPEN]
        elif command.keyword not in THEOREMS + HEADER and not command.keyword.startswith("#"):
            words = words_of(source[command.start : command.stop])
        if words:
            found.append((command.stop, digest([str(found[-1][1]), *words])))
    return found


def _only_type(clauses: list[Clause]) -> str | None:
    kinds = {clause[-1] for clause in clauses[1:] if clause[-1] in _NUMBER_TYPES}
    return kinds.pop() if len(kinds) == 1 else None


def _plain(clause: Clause, only_type: str | None) -> str:
    """Without the ascriptions of `only_type`, and the brackets around an atom or a whole side."""
    if "(" not in clause:
        return " ".join(clause)
    kept: Clause = []
    opened: list[int] = []
    for index, word in enumerate(clause):
        if word == "(":
            opened.append(len(kept))
        elif word == ")" and opened:
            start = opened.pop()
            if len(kept) - start == 4 and kept[-2:] == [":", only_type] and kept[-3].isdigit():
                del kept[-2:]
            neighbours = {*kept[start - 1 : start][start == 1 :], *clause[index + 1 : index + 2]}
            is_side = neighbours <= _ENDS_A_TERM and _LOOSE.isdisjoint(kept[start + 1 :])
            if is_side or len(kept) - start == 2:
                del kept[start]
                continue
        kept.append(word)
    return " ".join(kept)


def _unqualified(clause: Clause) -> Clause:
    """`Nat.gcd` as `gcd`."""
    kept: Clause = []
    for word in clause:
        if word[0] == "." and word[1:] and kept and kept[-1][0].isupper():
            kept[-1] = word[1:]
        else:
            kept.append(word)
    return kept


def _symbols(clauses: list[Clause]) -> Iterator[str]:
    for name, *words in clauses:
        for word in words if name[0] != "$" else ():
            is_variable = word[0] in "$%" if word[1:] else word.isalpha()
            if word not in _UNSAID:
                yield "_" if is_variable else _MIRRORED.get(word, word)


def _shape(clause: Clause) -> str:
    """In place of brackets, each operator says if it lies deeper than the last of its kind."""
    kept: list[str] = []
    depth, operator_depth, connective_depth = 0, -1, -1
    for index, word in enumerate(clause):
        if word == "(":
            depth += 1
        elif word == ")":
            depth -= 1
        elif word == "↑" or _is_ascription(clause, index) or _is_ascription(clause, index - 1):
            pass
        elif word in _CONNECTIVES:
            kept.append(word + _step(connective_depth, depth))
            operator_depth, connective_depth = -1, depth
        elif word in _RELATIONS:
            kept.append(word)
            operator_depth = -1
        elif word in _OPERATORS:
            kept.append(word + _step(operator_depth, depth))
            operator_depth = depth
        else:
            kept.append(word)
    return " ".join(kept)


def _is_ascription(clause: Clause, colon: int) -> bool:
    """As in `(2 : ℝ)`."""
    if colon < 2 or clause[colon] != ":":
        return False
    return clause[colon - 1][0].isdigit() and clause[colon + 2 : colon + 3] == [")"]


def _step(before: int, now: int) -> str:
    return "" if before in (-1, now) else "(" if now > before else ")"

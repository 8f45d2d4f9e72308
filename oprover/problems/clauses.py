"""A statement as its conclusion and its hypotheses, whatever their names and binders."""

from collections.abc import Iterator

from oprover.problems.lexer import CLOSING, OPENING, THEOREMS, tokens

_SPELLINGS = {
    **{"ℕ": "Nat", "ℤ": "Int", "ℚ": "Rat", "ℝ": "Real", "ℂ": "Complex", "λ": "fun", "↦": "=>"},
    **{"->": "→", "<->": "↔", "<=": "≤", ">=": "≥", "/\\": "∧", "\\/": "∨", "in": "∈"},
    "forall": "∀",
}
BINDERS = frozenset({"∀", "∃", "∃!", "fun", "∑", "∏", "∫", "⋃", "⋂", "⨆", "⨅", "let"})
# All after one of these is its own, so an arrow there does not end a hypothesis.
GREEDY = BINDERS | {"if", "match", "have", "by"}
_KEYWORDS = frozenset({*THEOREMS, "def", "instance"})

type Clause = list[str]


def clauses_of(statement: str) -> list[Clause]:
    """The conclusion, then each variable and hypothesis. Variables are numbered by use."""
    words = words_of(statement)
    start = next((index for index, word in enumerate(words) if word in _KEYWORDS), -1) + 1
    while start < len(words) and words[start] not in OPENING and words[start] != ":":
        start += 1
    declared, conclusion = _telescope(words[start:]) if start < len(words) else ([], words)
    places = {name: index for index, (name, _) in enumerate(declared) if name != "_"}
    numbers: dict[str, str] = {}

    def renamed(clause: Clause) -> Clause:
        local: dict[str, str] = {}
        if not BINDERS.isdisjoint(clause) or "|" in clause or "//" in clause:
            clause = list(_with_locals_numbered(clause, local))
        return [
            numbers.get(word) or numbers.setdefault(word, f"${len(numbers)}")
            if word in places
            else word
            for word in clause
        ]

    last = ["⊢", *renamed(conclusion)]
    types = [renamed(clause) for _, clause in declared]
    names = (
        numbers.get(n, "_") if places.get(n) == i else "_" for i, (n, _) in enumerate(declared)
    )
    return [last, *([name, *clause] for name, clause in zip(names, types, strict=True))]


def words_of(text: str) -> list[str]:
    return [_SPELLINGS.get(token, token) for token in tokens(text)]


def _telescope(words: Clause) -> tuple[list[tuple[str, Clause]], Clause]:
    """Takes binders, leading `∀`s and leading arrows off the conclusion."""
    declared: list[tuple[str, Clause]] = []
    groups = _grouped(words)
    groups = groups[_declare(groups, ":", declared) or 0 :]
    while True:
        heads = [group[0] for group in groups]
        if heads[:1] == ["∀"] and (taken := _declare(groups[1:], ",", declared)):
            groups = groups[taken + 1 :]
        elif "→" in heads and "↔" not in heads and GREEDY.isdisjoint(heads[: heads.index("→")]):
            declared.append(("_", _bare(groups[: heads.index("→")])))
            groups = groups[heads.index("→") + 1 :]
        else:
            return declared, _bare(groups)


def _declare(groups: list[Clause], end: str, declared: list[tuple[str, Clause]]) -> int | None:
    """Reads binders up to `end`. Returns how many groups they take, or None for `∀ x > 0`."""
    if [end] not in groups:
        return None
    binders = groups[: groups.index([end])]
    count = len(binders) + 1
    if [":"] in binders:
        binders = [["(", *(word for group in binders for word in group), ")"]]
    if any(len(group) == 1 and not _is_name(group[0]) for group in binders):
        return None
    for group in binders:
        inside = group[1:-1] if len(group) > 1 else group
        colon = inside.index(":") if ":" in inside else len(inside) * (group[0] != "[")
        if not all(map(_is_name, inside[:colon])):
            colon = 0
        kind = inside[colon + 1 :] if colon else inside
        declared += [(name, kind) for name in inside[:colon] or ["_"]]
    return count


def _grouped(words: Clause) -> list[Clause]:
    """Each outermost pair of brackets with what it holds, and each other word alone."""
    groups, depth, start = [], 0, 0
    for index, word in enumerate(words, start=1):
        if word in OPENING:
            depth += 1
        elif word in CLOSING:
            depth -= 1
        if depth <= 0:
            groups.append(words[start:index])
            start, depth = index, 0
    return groups + [words[start:]] * (start < len(words))


def _bare(groups: list[Clause]) -> Clause:
    if len(groups) == 1 and groups[0][0] == "(":
        return groups[0][1:-1]
    return [word for group in groups for word in group]


def _with_locals_numbered(clause: Clause, local: dict[str, str]) -> Iterator[str]:
    is_binding, count = False, 0
    for index, word in enumerate(clause):
        after = clause[index + 1 : index + 3]
        if is_binding and _is_name(word):
            local[word] = f"%{(count := count + 1)}"
        elif word == ")" and after[:1] == ["("] and ":" in clause[index + 2 : index + 6]:
            is_binding = True  # The next group of `∀ (a : A) (b : B)`.
        elif word != "(":
            is_set = word == "{" and after[1:] in (["|"], [":"])
            is_binding = word in BINDERS or is_set
        yield local.get(word, word)


def _is_name(word: str) -> bool:
    return word[0].isalpha() or word[0] in "_«"

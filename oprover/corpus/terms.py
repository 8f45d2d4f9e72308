"""What BM25 sees of a statement."""

import re
from itertools import pairwise

from oprover.problems.clauses import clauses_of
from oprover.problems.theorem import statement_name

# Raise it with any change to the terms.
VERSION = 1

_WORD = re.compile(r"[A-Z]?[a-z]+[?!]?|[A-Z]+|\d+")
_VARIABLE = re.compile(r"(?<![\w.])[a-z]s?[\d₀-₉']?(?![\w'])")
_SILENT = frozenset("()_⊢")


def terms(statement: str) -> list[str]:
    """The words of its name, its constants and symbols, and their pairs. Variables are alike."""
    name = [f"name:{word.lower()}" for word in _WORD.findall(statement_name(statement))]
    found = name + [f"{first}+{second}" for first, second in pairwise(name)]
    for number, clause in enumerate(clauses_of(statement)):
        words = [_term(word) for word in clause if word not in _SILENT]
        found += [word for word in words if word != "$"]
        if number == 0:
            found += [f"{first}+{second}" for first, second in pairwise(words)]
    return found


def as_statement(query: str) -> str:
    """Words or a bare formula, as a theorem whose name and variables are guessed."""
    name = "_".join(_WORD.findall(_VARIABLE.sub("", query))) or "_"
    variables = "".join(f" ({one} : _)" for one in dict.fromkeys(_VARIABLE.findall(query)))
    return f"theorem {name}{variables} : {query}"


def _term(word: str) -> str:
    return "$" if word[0] in "$%" and word[1:] else "".join(word.lstrip(".").split()) or word

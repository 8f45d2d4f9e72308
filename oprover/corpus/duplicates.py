import re
from collections.abc import Callable, Collection

_HEAD = re.compile(r"\b(?:theorem|lemma)\s+[^\s({\[⦃:]+")
_UP_TO_NAME = re.compile(rf"\A.*?{_HEAD.pattern}", re.DOTALL)


def statement_key(statement: str) -> str:
    """Equal for statements that differ only in their name, modifiers and spacing."""
    return "".join(_UP_TO_NAME.sub("", statement).split())


def declares_any(statements: Collection[str]) -> Callable[[str], bool]:
    """A test of whether a document states one of these theorems, under any name."""
    keys = tuple(statement_key(s) + end for s in statements for end in (":=", "|", "where"))
    reach = 2 * max(map(len, statements), default=0)

    def test(document: str) -> bool:
        tails = (document[head.end() : head.end() + reach] for head in _HEAD.finditer(document))
        return any("".join(tail.split()).startswith(keys) for tail in tails)

    return test

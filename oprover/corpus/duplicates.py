import re

_NAME = re.compile(r"\A.*?\b(?:theorem|lemma)\s+[^\s({\[⦃:]+", re.DOTALL)


def statement_key(statement: str) -> str:
    """Equal for statements that differ only in their name, modifiers and spacing."""
    return "".join(_NAME.sub("", statement).split())

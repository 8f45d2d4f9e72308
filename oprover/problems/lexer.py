"""Lean text as tokens and commands. It is for finding and comparing text: only Lean judges it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

OPENING, CLOSING = frozenset("([{⟨⦃⟦"), frozenset(")]}⟩⦄⟧")
THEOREMS = ("theorem", "lemma", "example")
HEADER = ("import", "open", "set_option")

_LITERAL = r""""(?:\\.|[^"\\])*+"|(?<![\w'])'(?:\\.|[^'\\])'"""
_NAME = r"(?:«[^»\n]*»|[^\W\d²³¹ᶜᵀλΠΣ](?:[^\W²³¹ᶜᵀ]|['!?])*+)"
TOKEN = re.compile(
    rf"{_LITERAL}|\.?{_NAME}|\d+(?:\.\d+)?|:=|::|=>|<->|->|[<>!=]=|\+\+|&&|\|\||\.\.|∃!|/\\|\\/|\S"
)
_QUOTED = re.compile(rf"--[^\n]*|/-|{_LITERAL}")
_NESTING = re.compile(r"/-|-/")
_WORD_OR_COMMENT = re.compile(r"\s*+(--[^\n]*+|/-|(?:«[^»\n]*»|[\w.'!?])++)")
_DOCSTRING = "\x00"
_PREFIX = (
    rf"(?:^(?:open|set_option|omit|include)\b[^\n]*\bin\s++)*+(?:{_DOCSTRING}\s*+)?"
    r"(?:@\[(?:[^\[\]]|\[[^\[\]]*+\])*+\]\s*+)?"
    r"(?:(?:private|protected|public|noncomputable|nonrec|partial|unsafe|local|scoped)\s++)*+"
)
_KEYWORDS = (
    "theorem|lemma|example|def|abbrev|instance|structure|class|inductive|axiom|opaque|variable|"
    "universe|namespace|section|end|mutual|notation|infix[lr]?|prefix|postfix|macro|macro_rules|"
    r"syntax|attribute|alias|import|#(?:check|eval|print|guard|reduce)|(?:open|set_option)(?!.*\bin\b)"
)
_COMMAND = re.compile(
    rf"(?:^[ \t]*+|(?<=\s)(?=theorem\s))(?P<all>{_PREFIX}(?P<keyword>{_KEYWORDS}))(?![\w'.!?])",
    re.MULTILINE,
)


def blanked(text: str, literals: bool = False) -> str:
    """With spaces for comments, and for the insides of `literals`. Every place stays as it was."""
    pieces, position = [], 0
    while found := _QUOTED.search(text, position):
        start, stop = found.span()
        if found[0] == "/-":
            stop = _comment_end(text, stop)
            mark = _DOCSTRING if literals and text.startswith("/--", start) else " "
            piece = mark.ljust(stop - start)
        elif found[0].startswith("--"):
            piece = " " * (stop - start)
        else:
            piece = '"' + " " * (stop - start - 2) + '"' if literals else found[0]
        pieces += [text[position:start], piece]
        position = stop
    return "".join(pieces) + text[position:]


def tokens(text: str) -> list[str]:
    return TOKEN.findall(blanked(text))


def outermost(code: str, start: int = 0) -> Iterator[re.Match[str]]:
    """The tokens of blanked `code` that no bracket encloses."""
    depth = 0
    for token in TOKEN.finditer(code, start):
        depth += token[0] in OPENING
        if depth <= 0:
            yield token
        depth -= token[0] in CLOSING


def has_hole(text: str) -> bool:
    words = ("sorry", "admit")
    return any(word in text for word in words) and not {*words, "sorryAx"}.isdisjoint(tokens(text))


@dataclass(frozen=True)
class Command:
    keyword: str
    start: int
    """Docstring and attributes included."""
    after_keyword: int
    stop: int
    """Comments after it left out."""


def commands(text: str) -> list[Command]:
    code = blanked(text, literals=True)
    heads = list(_COMMAND.finditer(code))
    stops = [head.start() for head in heads[1:]] + [len(code)]
    return [
        Command(
            head["keyword"],
            head.start("all"),
            head.end(),
            head.end() + len(code[head.end() : stop].rstrip()),
        )
        for head, stop in zip(heads, stops, strict=False)
    ]


def may_hold_theorem(text: str) -> bool:
    """Quick, and never wrong when it says no."""
    return any(keyword in text for keyword in THEOREMS)


def imports(source: str) -> list[str]:
    """The modules that a file's header names. Nothing after the header is read."""
    names = []
    words = (word for word in _first_words(source.removeprefix("\ufeff")) if word != "all")
    for word in words:
        if word == "import":
            names.append(next(words, ""))
        elif word not in ("module", "prelude", "public", "meta"):
            break
    return names


def without_imports(code: str) -> str:
    for command in reversed(commands(code)):
        if command.keyword == "import":
            code = code[: command.start] + code[command.start :].partition("\n")[2]
    return code.strip()


def _first_words(text: str) -> Iterator[str]:
    position = 0
    while found := _WORD_OR_COMMENT.match(text, position):
        position = _comment_end(text, found.end()) if found[1] == "/-" else found.end()
        if not found[1].startswith(("--", "/-")):
            yield found[1]


def _comment_end(text: str, position: int) -> int:
    depth = 1
    for mark in _NESTING.finditer(text, position):
        depth += 1 if mark[0] == "/-" else -1
        if not depth:
            return mark.end()
    return len(text)

"""Options that several commands take, and the types of their values."""

import argparse
import contextlib

_ASSISTS = ("automation", "copying", "repair", "names", "negation")


def add_checker_options(
    parser: argparse.ArgumentParser, seconds: float = 30, paranoid: bool = False
) -> None:
    group = parser.add_argument_group("the checker")
    group.add_argument("--workers", type=count, metavar="N", help="default: one a core")
    group.add_argument(
        "--ray", metavar="ADDRESS", help="check on every node of this Ray cluster, or of `auto`"
    )
    group.add_argument(
        "--timeout",
        type=positive,
        default=seconds,
        metavar="S",
        help=f"for each attempt (default: {seconds})",
    )
    group.add_argument(
        "--memory", type=positive, default=6, metavar="GB", help="for each worker (default: 6)"
    )
    group.add_argument(
        "--paranoid",
        action=argparse.BooleanOptionalAction,
        default=paranoid,
        help="recheck each accepted proof in a fresh process, with the kernel alone",
    )
    group.add_argument(
        "--first-error",
        action="store_true",
        help="stop at an attempt's first error, and report no other",
    )
    group.add_argument(
        "--allow-axiom",
        action="append",
        default=[],
        metavar="NAME",
        help="may be repeated; Lean.ofReduceBool allows native_decide and bv_decide",
    )


def add_model_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the model")
    group.add_argument(
        "--model",
        required=True,
        metavar="M",
        help="a run, checkpoint, adapter, hub name or server's URL, or `tactics` for no model",
    )
    group.add_argument("--template", help="a prompt template's name or file")
    group.add_argument("--reply-tokens", type=count, metavar="N", help="the most in one reply")
    group.add_argument("--temperature", type=positive, metavar="T")
    group.add_argument("--top-p", type=fraction, metavar="P")


def add_search_options(parser: argparse.ArgumentParser, subject: str) -> None:
    group = parser.add_argument_group(f"the search, for each {subject}")
    group.add_argument("--preset", help="oprover, goedel-v2, deepseek-v2 or kimina")
    group.add_argument("--samples", type=count, default=8, help="rollouts (default: 8)")
    group.add_argument("--rounds", type=count, default=4, help="in a rollout (default: 4)")
    group.add_argument("--max-tokens", type=count, metavar="N", help="in all the replies")
    group.add_argument("--max-time", type=positive, metavar="S")
    group.add_argument("--references", type=whole, metavar="N", help="proofs in a prompt")
    group.add_argument("--no-retrieval", action="store_const", const=0, dest="references")
    group.add_argument("--no-feedback", action="store_false", dest="feedback")
    group.add_argument(
        "--assists",
        type=assists,
        metavar="LIST",
        help=f"Lean's own work: all, none, or some of {','.join(_ASSISTS)}",
    )
    group.add_argument(
        "--automation-time", type=positive, metavar="S", help="default: 20, or 5 before a model"
    )
    group.add_argument("--seed", type=int, default=0)


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--column", type=pair, action="append", default=[], metavar="ROLE=COLUMN")
    parser.add_argument("--header", help="Lean's imports, for rows that have none")


def add_retrieval_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("retrieval")
    group.add_argument("--retrieval", type=str.lower, choices=["bm25", "dense", "fused"])
    group.add_argument(
        "--embedder", metavar="NAME|URL", help="a sentence-transformers model, or a server"
    )
    return group


def assists(text: str) -> tuple[str, ...]:
    names = tuple(text.lower().replace(",", " ").split())
    if names in (("all",), ("none",)):
        return _ASSISTS * (names == ("all",))
    if not {*names} <= {*_ASSISTS}:
        raise argparse.ArgumentTypeError(f"{text!r} is not all, none, or of {','.join(_ASSISTS)}")
    return names


def whole(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def port(text: str) -> int:
    return int(_number(str(whole(text)), 0, 65_535))


def positive(text: str) -> float:
    return _number(text, 0.001, 1_000_000)


def fraction(text: str) -> float:
    return _number(text, 0, 1)


def pair(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} has no `=`")
    return key.strip().lower(), value


def _number(text: str, least: float, most: float) -> float:
    with contextlib.suppress(ValueError):
        if least <= float(text) <= most:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number from {least:,} to {most:,}")

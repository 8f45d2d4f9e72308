import re

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Text from a model or a file, with what a terminal would obey spelled out."""
    return _CONTROL.sub(lambda control: ascii(control[0])[1:-1], text)

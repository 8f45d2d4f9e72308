"""Keys come from the environment alone, so that no command line, log or folder holds one."""

import os
from urllib.parse import urlsplit

from oprover.errors import UserError

_VARIABLES = ("OPROVER_API_KEY", "VLLM_API_KEY", "OPENAI_API_KEY")


def api_key() -> str | None:
    key = next(filter(None, (os.environ.get(name, "").strip() for name in _VARIABLES)), None)
    if key and not (key.isascii() and key.isprintable()):
        raise UserError("the API key in the environment holds a character that no key has")
    return key


def without_keys(text: str, shortest: int = 1) -> str:
    """A server may quote the key that it was sent."""
    return text.replace(key, "[key]") if len(key := api_key() or "") >= shortest else text


def storable(reply: str) -> str:
    """With no half of a surrogate pair and no key. A stand-in such as `EMPTY` may well be Lean."""
    return without_keys(reply.encode(errors="replace").decode(), shortest=16)


def is_url(name: str) -> bool:
    if not name.lower().startswith(("http://", "https://")):
        return False
    if "@" in name.split("/")[2] or "?" in name:
        raise UserError(f"give a server's key in {_VARIABLES[0]}, and not in its URL")
    try:
        return urlsplit(name).port != 0
    except ValueError as error:
        raise UserError(f"{name} is not a URL: {error}") from error

"""Keys come from the environment alone, so that no command line, log or folder holds one."""

import os
from urllib.parse import urlsplit

from oprover.errors import UserError

_VARIABLES = ("OPROVER_API_KEY", "VLLM_API_KEY", "OPENAI_API_KEY")
_OPENAI = "https://api.openai.com"


def api_key(url: str) -> str | None:
    """OpenAI's key is in many shells unasked, so it goes to no other machine than its own."""
    *ours, openai = (os.environ.get(name, "").strip() for name in _VARIABLES)
    host = urlsplit(url).hostname
    if host == urlsplit(os.environ.get("OPENAI_BASE_URL") or _OPENAI).hostname:
        ours.insert(0, openai)
    elif host in ("localhost", "127.0.0.1", "::1"):
        ours.append(openai)
    key = next(filter(None, ours), None)
    if key and not (key.isascii() and key.isprintable()):
        raise UserError("the API key in the environment holds a character that no key has")
    return key


def without_keys(text: str, shortest: int = 1) -> str:
    """A server may quote the key that it was sent."""
    for name in _VARIABLES:
        if len(key := os.environ.get(name, "").strip()) >= shortest:
            text = text.replace(key, "[key]")
    return text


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

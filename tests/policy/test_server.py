import pytest

from oprover.credentials import api_key, without_keys
from oprover.policy.http import ServerFault, ServerRefusal
from oprover.policy.server import ServerPolicy


def test_each_key_goes_to_its_own_server(monkeypatch):
    for name in ("OPROVER_API_KEY", "VLLM_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", "theirs")
    urls = ["https://api.openai.com/v1", "http://127.0.0.1:8000", "http://other.invalid"]
    assert list(map(api_key, urls)) == ["theirs", "theirs", None]
    monkeypatch.setenv("OPROVER_API_KEY", "mine")
    assert list(map(api_key, urls)) == ["theirs", "mine", "mine"]
    assert without_keys("mine, theirs") == "[key], [key]"


@pytest.mark.parametrize(
    ("error", "is_too_long"),
    [
        (ServerRefusal("the prompt is too long", 400), True),
        (ServerFault("exceeds the context size", status=500), True),
        (ServerFault("upstream took too long", status=504), False),
        (ServerFault("request too large for this minute", status=429), False),
    ],
)
def test_a_busy_server_is_not_taken_for_a_long_prompt(error, is_too_long):
    assert ServerPolicy.is_too_long(error) is is_too_long

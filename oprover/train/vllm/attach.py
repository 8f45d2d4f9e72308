"""What a server that somebody else started must be like."""

from oprover.errors import UserError
from oprover.policy.vllm import Server

# The second option lets it start with no head. The first update brings one.
_UNTIED = (
    """--hf-overrides '{"tie_word_embeddings": false}' """
    """--model-loader-extra-config '{"enable_weights_track": false}'"""
)


async def check_attached(server: Server, length: int) -> None:
    """`length` is that of the longest prompt with its reply."""
    try:
        info = await server.ask("GET", "/server_info?config_format=json")
    except UserError as error:
        raise _restart(server, "VLLM_SERVER_DEV_MODE=1", "takes no new weights") from error
    if info["vllm_config"]["model_config"]["logprobs_mode"] != "processed_logprobs":
        fault = "leaves the temperature out of its log-probabilities"
        raise _restart(server, "--logprobs-mode processed_logprobs", fault)
    if server.max_length < length:
        raise _restart(server, f"--max-model-len {length}", f"holds {server.max_length} tokens")
    # A tied head keeps its old weights through a reload, and a small update would hide that.
    weights = await server.ask("POST", "/weight_checker", {"action": "checksum"})
    if not any(name.endswith("lm_head.weight") for name in weights["checksums"]):
        raise _restart(server, _UNTIED, "ties its output head to its embeddings")


def _restart(server: Server, option: str, fault: str) -> UserError:
    return UserError(f"the vLLM server {server.url} {fault}: start it with {option}")

"""How published provers are prompted and sampled. The templates' wording is this project's."""

from oprover.policy.base import Sampling
from oprover.prover.rollout import ProverSettings


def _preset(
    template: str, references: int, prompt: int, reply: int, temperature: float, top_p: float
) -> ProverSettings:
    sampling = Sampling(max_tokens=reply, temperature=temperature, top_p=top_p)
    return ProverSettings(
        template=template, references=references, max_prompt_tokens=prompt, sampling=sampling
    )


PRESETS = {
    "oprover": _preset("paper", 5, 14_000, 32_000, 1.0, 0.999),
    "goedel-v2": _preset("plan-first", 0, 30_720, 32_768, 1.0, 0.95),
    "deepseek-v2": _preset("plan-first", 0, 14_000, 8192, 1.0, 0.95),
    "kimina": _preset("think-first", 0, 14_000, 16_384, 0.6, 0.95),
}

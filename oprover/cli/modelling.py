import os
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from oprover.agent.settings import AgentSettings
from oprover.strategy import Strategy


def strategy_for(options: Namespace, assists_a_model: bool = True) -> Strategy:
    """Where a model is measured or its replies are kept, Lean helps it only when asked to."""
    strategy = Strategy.of(**{key: vars(options).get(key) for key in Strategy.model_fields})
    if strategy.has_model and not assists_a_model and options.assists is None:
        return strategy.model_copy(update={"assists": ()})
    return strategy


def agent_settings_for(options: Namespace, stored: Mapping[str, Any]) -> AgentSettings:
    """Paths are made absolute, so that a run can be resumed from any folder."""
    given = {k: v for k in AgentSettings.model_fields if (v := vars(options).get(k)) is not None}
    for key, value in given.items():
        if isinstance(value, Path) or (key.endswith(("model", "prover")) and os.path.isdir(value)):
            given[key] = os.path.abspath(value)
    return AgentSettings(**{**stored, **given})

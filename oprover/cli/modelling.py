from argparse import Namespace

from oprover.strategy import Strategy


def strategy_for(options: Namespace, assists_a_model: bool = True) -> Strategy:
    """Where a model is measured or its replies are kept, Lean helps it only when asked to."""
    strategy = Strategy.of(**{key: vars(options).get(key) for key in Strategy.model_fields})
    if strategy.has_model and not assists_a_model and options.assists is None:
        return strategy.model_copy(update={"assists": ()})
    return strategy

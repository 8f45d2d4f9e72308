"""Proving in rounds. Data collection, RL, evaluation and `prove` all run this one loop."""

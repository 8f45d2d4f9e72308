"""Trains a Lean 4 prover and proves theorems with it."""

__version__ = "0.3.0"

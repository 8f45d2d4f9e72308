"""Trains a Lean 4 prover and proves theorems with it."""

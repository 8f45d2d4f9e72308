"""Theorems as datasets and benchmarks write them, read without Lean."""

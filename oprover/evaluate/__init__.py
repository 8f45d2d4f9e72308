"""Measuring a prover."""

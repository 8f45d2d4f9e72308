"""Statements, their verified proofs, and what is made from them."""

"""Continued pretraining, SFT and GSPO."""

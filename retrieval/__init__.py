"""Embeds texts, indexes them and finds their neighbours."""

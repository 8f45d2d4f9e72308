"""What writes replies: one interface, for models and for plain tactics."""

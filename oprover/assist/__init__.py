"""Work that Lean does in place of a model: automation, repairs, names and refutations."""

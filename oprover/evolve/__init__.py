"""The co-evolution of a policy and its corpus."""

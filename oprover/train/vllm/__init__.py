"""vLLM servers as the sampler of a run: start them, give them weights, check that they took."""

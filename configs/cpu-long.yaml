# An hour on two cores: the default's network, with more lessons that it can learn from.
seed: 1
iterations: 3

library:
  pool: {files: 40, per_file: 20}
  held_out: {files: 40, per_file: 10}

prover:
  max_prompt_tokens: 448
  sampling: {temperature: 0.8}

cpt: {tokens: 2_000_000}

warm_start:
  lessons: {max_proof_characters: 32, repairs: 0, borrowed: 5000}
  sft: {epochs: 3}

iteration:
  sft: {epochs: 1}
  gspo: {steps: 12}

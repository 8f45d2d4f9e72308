# The default's network, trained for longer, and with fresh theorems in each iteration.
seed: 2
iterations: 3
retrieval: bm25

model:
  scratch: {key_value_heads: 2, copies: true}

library:
  pool: {files: 12, per_file: 25}
  held_out: {files: 40, per_file: 10}

prover:
  template: brief
  references: 4
  max_prompt_tokens: 512

cpt: {tokens: 2_500_000}

warm_start:
  lessons: {repairs: 1500}
  sft: {epochs: 1.5}

iteration:
  practice: 1200
  replay: 0.5
  sft: {learning_rate: 5.0e-4}

# The whole loop in a minute or two, to test an installation. It learns little.
iterations: 2

model:
  scratch: {vocabulary: 768, width: 64, layers: 2, heads: 2, key_value_heads: 1}

library:
  modules: [Init.Data.Option, Init.Data.Sum, Init.Data.Bool, Init.Data.Prod, Init.PropLemmas]
  max_statement_characters: 140
  max_proof_characters: 24
  pool: {files: 3, per_file: 16}
  held_out: {files: 1, per_file: 12}

prover:
  references: 1
  max_prompt_tokens: 256
  sampling: {max_tokens: 32}

cpt: {tokens: 40_000, max_length: 128}

warm_start:
  lessons: {repairs: 200}
  sft: {epochs: 6, batch_size: 8, learning_rate: 3.0e-3}

iteration:
  practice: 16
  replay: 1
  sft: {epochs: 2, learning_rate: 3.0e-4}
  gspo: {steps: 2, theorems_per_step: 12}

evaluation: {samples: 2, rounds: 2}

# The default's network, trained for longer, with theorems to practise on and proofs to borrow.
seed: 3
iterations: 3
retrieval: bm25

model:
  scratch: {key_value_heads: 2}

library:
  pool: {files: 12, per_file: 25}
  held_out: {files: 40, per_file: 10}

cpt: {tokens: 2_500_000}

warm_start:
  lessons: {repairs: 1500}

iteration:
  practice: 1500
  borrow: true
  replay: 0.5
  sft: {epochs: 1, learning_rate: 7.0e-4}

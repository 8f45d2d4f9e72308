# The default's network, trained for longer, and with fresh theorems in each iteration.
seed: 2
iterations: 3
retrieval: bm25

library:
  pool: {files: 12, per_file: 25}
  held_out: {files: 40, per_file: 10}

cpt: {tokens: 2_500_000}

iteration:
  practice: 1200
  replay: 0.5
  sft: {learning_rate: 5.0e-4}

# Two hours on one core: more pretraining, and other theorems to practise on in each iteration.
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

iteration: {practice: 1500}

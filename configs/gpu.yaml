# The same loop for GPUs of 80 GB, with the paper's prompt, sampling and learning rates.
# It has never been run. Each process holds the whole model, which limits its size.
iterations: 3
embedder: Qwen/Qwen3-Embedding-0.6B

model:
  name: Qwen/Qwen3-1.7B
  train_batch_tokens: 4096
  sample_batch_tokens: 131072

lean: {workers: 8, seconds: 120, memory_gb: 6}

library:
  modules: [Init, Std]
  max_statement_characters: 1000
  max_proof_characters: 2000
  corpus_per_file: 500
  max_context_characters: 100000
  pool: {files: 100, per_file: 30}
  held_out: {files: 40, per_file: 10}

prover:
  template: paper
  references: 5
  max_prompt_tokens: 4096
  sampling: {max_tokens: 2048, temperature: 1.0, top_p: 0.999}

cpt: {epochs: 1, batch_size: 32, learning_rate: 5.0e-5, max_length: 4096}

warm_start:
  lessons: {proofs: 50000, max_proof_characters: 2000, repairs: 10000}
  sft: {epochs: 1, batch_size: 64, learning_rate: 2.0e-5, max_length: 6144}

iteration:
  rollouts: {samples: 8, rounds: 4}
  teach_first_tries: false
  sft: {epochs: 1, batch_size: 64, learning_rate: 2.0e-5, max_length: 6144}
  gspo:
    steps: 20
    theorems_per_step: 32
    rollouts: {samples: 8, rounds: 4}
    mini_batch_size: 256
    learning_rate: 2.0e-6

evaluation: {samples: 8, rounds: 4}

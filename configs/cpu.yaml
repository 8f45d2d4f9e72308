# The default: a small Qwen3 network, trained from scratch on Lean's library, on two CPU cores.
# Every other recipe is laid over this one. docs/training.md explains the keys.
seed: 0
iterations: 2
retrieval: fused
embedder: sentence-transformers/all-MiniLM-L6-v2

model:
  name: null
  scratch: {vocabulary: 2048, width: 128, layers: 4, heads: 2, key_value_heads: 1, copies: true}
  precision: auto
  train_batch_tokens: 1536
  sample_batch_tokens: 16384

lean: {workers: null, seconds: 5, memory_gb: 2}

library:
  modules: [Init]
  max_statement_characters: 250
  max_proof_characters: 150
  corpus_per_file: 200
  max_context_characters: 40000
  pool: {files: 24, per_file: 25}
  held_out: {files: 20, per_file: 10}

prover:
  template: brief
  references: 4
  max_prompt_tokens: 512
  sampling: {max_tokens: 48, temperature: 1.0, top_p: 1.0}

cpt:
  sources: [{path: corpus}]
  tokens: 1_000_000
  batch_size: 8
  learning_rate: 3.0e-3
  max_length: 256

warm_start:
  lessons: {proofs: 20000, max_proof_characters: 48, repairs: 2500}
  sft: {epochs: 1.5, batch_size: 16, learning_rate: 1.5e-3, max_length: 512}

iteration:
  rollouts: {samples: 4, rounds: 3}
  teach_first_tries: true
  borrow: true
  replay: 0.5
  sft: {epochs: 1, batch_size: 16, learning_rate: 7.0e-4, max_length: 512}
  gspo:
    steps: 8
    theorems_per_step: 24
    theorems_per_update: 24
    rollouts: {samples: 4, rounds: 3}
    learning_rate: 5.0e-5

evaluation: {samples: 4, rounds: 3}

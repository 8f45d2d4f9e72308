# The loop on one GPU of 80 GB, which the trainer shares with a vLLM server. It has never been run.
#   accelerate launch --config_file configs/accelerate/one-gpu.yaml scripts/train.py evolve one-gpu
iterations: 3
embedder: Qwen/Qwen3-Embedding-0.6B
keep_checkpoints: 4

model:
  name: Qwen/Qwen3-4B-Instruct-2507
  precision: bfloat16
  train_batch_tokens: 16384
  gradient_checkpointing: true
  lora: {rank: 32, alpha: 32}

vllm:
  arguments: [--gpu-memory-utilization=0.5]

lean: {seconds: 120, memory_gb: 6, heartbeats: 2_000_000}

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

cpt: {tokens: 4_000_000, batch_size: 16, learning_rate: 2.0e-4, max_length: 4096}

warm_start:
  lessons: {proofs: 50000, max_proof_characters: 2000, repairs: 10000}
  sft: {epochs: 1, batch_size: 64, learning_rate: 2.0e-4, max_length: 6144}

iteration:
  rollouts: {samples: 8, rounds: 4}
  teach_first_tries: false
  borrow: false
  replay: 0
  sft: {epochs: 1, batch_size: 64, learning_rate: 1.0e-4, max_length: 6144}
  gspo:
    steps: 20
    theorems_per_step: 32
    theorems_per_update: 32
    rollouts: {samples: 8, rounds: 4}
    learning_rate: 2.0e-5

evaluation: {samples: 8, rounds: 4}

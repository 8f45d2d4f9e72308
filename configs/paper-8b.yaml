# The paper's settings for 8B, on nodes of eight 80 GB GPUs: four train and four serve. It has
# never been run. The text under data/ is yours to supply, and the theorems are Lean's library's.
#   accelerate launch --config_file configs/accelerate/zero3.yaml scripts/train.py evolve paper-8b
base: one-gpu
embedder: Qwen/Qwen3-Embedding-8B
snapshots: {every_seconds: 3600}

model:
  name: Qwen/Qwen3-8B
  train_batch_tokens: 40960
  lora: null

vllm:
  gpus: [[4], [5], [6], [7]]
  arguments: []
  transfer: nccl
  requests: 48

lean: {workers: 16}

prover:
  max_prompt_tokens: 14000
  sampling: {max_tokens: 24000}

cpt:
  sources:
    - {path: data/lean/*.parquet, weight: 30}
    - {path: data/code/*.parquet, weight: 20}
    - {path: data/mathematics/*.parquet, weight: 40}
    - {path: data/reasoning/*.parquet, weight: 10}
  tokens: 65_000_000_000
  batch_size: 512
  learning_rate: 5.0e-5
  max_length: 8192

warm_start:
  sft: {learning_rate: 2.0e-5, max_length: 40960}

iteration:
  sft: {learning_rate: 2.0e-5, max_length: 40960}
  gspo: {theorems_per_step: 256, theorems_per_update: 256, learning_rate: 2.0e-6}

evaluation: {samples: 32, rounds: 4}

# The paper's settings for 32B, on at least four nodes like those of paper-8b.yaml. It has never
# been run. Launch it with configs/accelerate/zero3-offload.yaml.
base: paper-8b

model: {name: Qwen/Qwen3-32B}

vllm:
  gpus: [[4, 5], [6, 7]]

prover:
  sampling: {max_tokens: 20000}

warm_start:
  sft: {learning_rate: 5.0e-5}

iteration:
  rollouts: {rounds: 2}
  sft: {learning_rate: 5.0e-5}
  gspo:
    rollouts: {rounds: 2}

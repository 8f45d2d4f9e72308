# The same loop from a pretrained chat model. It is 130 times the size of the default's, so on two
# CPU cores it sees about a hundredth of the text.
model:
  name: HuggingFaceTB/SmolLM2-135M-Instruct
  train_batch_tokens: 1024
  sample_batch_tokens: 8192

library:
  pool: {files: 12, per_file: 4}
  held_out: {files: 20, per_file: 3}

prover:
  template: compact
  references: 1
  max_prompt_tokens: 288
  sampling: {max_tokens: 28, temperature: 0.8}

cpt: {tokens: 8192, batch_size: 2, learning_rate: 1.0e-4}

warm_start:
  lessons: {proofs: 200, max_proof_characters: 24, repairs: 80}
  sft: {epochs: 1, batch_size: 4, learning_rate: 2.0e-4}

iteration:
  borrow: false
  replay: 1
  rollouts: {samples: 4, rounds: 2}
  sft: {epochs: 1, batch_size: 4, learning_rate: 3.0e-5}
  gspo:
    steps: 2
    theorems_per_step: 4
    rollouts: {samples: 4, rounds: 2}
    learning_rate: 1.0e-5

evaluation: {samples: 2, rounds: 2}

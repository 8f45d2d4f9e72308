# Each trainer holds the whole weights, and a part of the optimiser.
# The trainers take the first four GPUs of a node. docs/clusters.md shows how to add nodes.
compute_environment: LOCAL_MACHINE
distributed_type: DEEPSPEED
num_machines: 1
num_processes: 4
deepspeed_config:
  deepspeed_config_file: configs/deepspeed/zero2.json
  deepspeed_multinode_launcher: standard

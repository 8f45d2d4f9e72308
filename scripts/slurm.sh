#!/usr/bin/env bash
# Ray, the vLLM servers and the trainers, on every node of a Slurm job. From OProver's folder:
#   sbatch --nodes 4 scripts/slurm.sh paper-8b runs/8b [key=value…]
# The same line again resumes. Each node's trainers start the servers that the recipe gives it.
#SBATCH --job-name oprover
#SBATCH --exclusive
#SBATCH --mem 0
#SBATCH --gpus-per-node 8
#SBATCH --ntasks-per-node 1
set -euo pipefail

recipe=${1:?name a recipe} run=${2:?name a folder that all nodes see}
shift 2
trainers=${TRAINERS_PER_NODE:-4}
launcher=${ACCELERATE_CONFIG:-configs/accelerate/zero3.yaml}
# The trainers and the servers keep these cores of each node, and Lean gets the rest.
lean_cores=$((SLURM_CPUS_ON_NODE - ${RESERVED_CORES:-16}))
((lean_cores > 0)) || { echo 'RESERVED_CORES leaves no core for Lean' >&2; exit 2; }
port=${RAY_PORT:-6379}

mapfile -t nodes < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
head=$(getent ahostsv4 "${nodes[0]}" | awk 'NR == 1 {print $1}')

# Whoever can reach Ray can run code on it, so it asks for a token that only this job has.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0

on() { srun --overlap --nodes 1 --ntasks 1 --cpus-per-task "$SLURM_CPUS_ON_NODE" --nodelist "$@"; }
node=(ray start --block --num-cpus "$lean_cores" --num-gpus 0)
trap 'kill $(jobs -p) 2>/dev/null || true' EXIT

on "${nodes[0]}" "${node[@]}" --head --node-ip-address "$head" --port "$port" \
    --include-dashboard false &
for _ in {1..60}; do
    ray health-check --address "$head:$port" 2>/dev/null && break
    sleep 2
done
for name in "${nodes[@]:1}"; do
    on "$name" "${node[@]}" --address "$head:$port" &
done

declare -A launches
for rank in "${!nodes[@]}"; do
    on "${nodes[rank]}" accelerate launch --config_file "$launcher" \
        --num_machines "${#nodes[@]}" --num_processes $((trainers * ${#nodes[@]})) \
        --machine_rank "$rank" --main_process_ip "$head" --main_process_port "${TRAIN_PORT:-29500}" \
        scripts/train.py evolve "$recipe" "lean.ray=$head:$port" "$@" --output "$run" &
    launches[$!]=$rank
done
# The first launch to fail ends the job. A Ray node that leaves does not.
while ((${#launches[@]})); do
    wait -n -p ended "${!launches[@]}"
    unset "launches[$ended]"
done

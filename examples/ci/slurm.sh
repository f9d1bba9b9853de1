#!/bin/sh
# sbatch slurm.sh SUBJECT [FLAG...]
#SBATCH --ntasks=8 --gpus-per-task=1 --cpus-per-task=8 --time=30
srun --kill-on-bad-exit=0 normcheck run --shard auto --json "$SLURM_JOB_ID-shard{shard}.json" "$@"
normcheck merge "$SLURM_JOB_ID"-shard*.json --require cuda --junit "$SLURM_JOB_ID.xml"

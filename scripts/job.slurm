#!/bin/bash
# A long run as a chain of Slurm jobs. Each goes on from the last checkpoint, and submits the next if it ran
# out of time. After a crash or scancel, submit the same command again.
#
#   sbatch job.slurm SYSTEM.h5 LAST_STEP [options of slabmd run]
#
# The options go to every job, so leave out --replicate: tile first, with --steps 0 --checkpoint SYSTEM.h5.
# All output is named after the job (sbatch --job-name). Adapt the lines below, and load the modules that slabmd
# was built with. A change made on sbatch's command line does not reach the later jobs, except for the name.
#SBATCH --job-name=slabmd
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --time=04:00:00
# Five minutes before the limit, Slurm sends every rank SIGUSR1, and slabmd writes its checkpoint and stops.
#SBATCH --signal=USR1@300
set -euo pipefail

if [ $# -lt 2 ] || [[ ! $2 =~ ^[1-9][0-9]*$ ]]; then
    echo "usage: sbatch job.slurm SYSTEM.h5 LAST_STEP [options of slabmd run]" >&2
    exit 2
fi
slabmd=${SLABMD:-slabmd}
name=${SLURM_JOB_NAME:-slabmd}
checkpoint=$name.checkpoint.h5
last_step=$2
# In case the signal does not arrive: the limit above, less the same five minutes.
max_time=${MAX_TIME:-14100}

step_of() {
    srun --nodes=1 --ntasks=1 "$slabmd" info "$1" | sed -n 's/.*from step \([0-9]*\).*/\1/p'
}

start=$1
[ ! -e "$checkpoint" ] || start=$checkpoint
first_step=$(step_of "$start")
if [ "$first_step" -ge "$last_step" ]; then
    echo "$start is already at step $first_step."
    exit 0
fi

# A run that fails ends the chain here, with slabmd's status.
srun "$slabmd" "$start" --steps $((last_step - first_step)) --max-time "$max_time" \
    --checkpoint "$checkpoint" --checkpoint-every 100000 \
    --trajectory "$name.h5md" --trajectory-every 10000 --append \
    --report "$name.from-$first_step.json" "${@:3}"

# Any other stop, such as scancel's SIGTERM, means that somebody wants no more.
if grep -Eq '"stopped_by": *"(SIGUSR1|--max-time)"' "$name.from-$first_step.json"; then
    sbatch --job-name="$name" "$0" "$@"
fi

#!/bin/bash
# A long run as a chain of Slurm jobs. Each goes on from the last checkpoint, and submits the next if it ran
# out of time. After a crash or scancel, submit the same command again.
#
#   sbatch job.slurm SYSTEM.h5 LAST_STEP [options of slabmd run]
#   sbatch job.slurm STUDY.h5 end [options of slabmd run]       all stages of a study
#
# The options go to every job, so leave out --replicate: tile first, with --steps 0 --checkpoint SYSTEM.h5.
# All output is named after the job (sbatch --job-name). Adapt the lines below, and load the modules that slabmd
# was built with. A change made on sbatch's command line does not reach the later jobs, except for the name.
#SBATCH --job-name=slabmd
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
# The second core is for the thread that carries messages between nodes.
#SBATCH --cpus-per-task=2
#SBATCH --time=04:00:00
# Five minutes before the limit, Slurm sends every rank SIGUSR1, and slabmd writes its checkpoint and stops.
#SBATCH --signal=USR1@300
set -euo pipefail

refuse() {
    echo "job.slurm: ${*//[[:cntrl:]]/?}" >&2
    exit 2
}

# With ./ in front, no name is taken for an option or a command.
as_path() {
    if [[ $1 == /* ]]; then echo "$1"; else echo "./$1"; fi
}

if [ $# -lt 2 ] || [[ ! $2 =~ ^([1-9][0-9]{0,15}|end)$ ]]; then
    refuse "usage: sbatch job.slurm SYSTEM.h5 LAST_STEP|end [options of slabmd run]"
fi
# If one rank dies, srun is to end the others. Some versions of it do not take over sbatch's cores for each task.
export SLURM_KILL_BAD_EXIT=1
[ -z "${SLURM_CPUS_PER_TASK:-}" ] || export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK
# In a job with GPUs, one unusable card is an error. It would otherwise put all ranks on their CPUs.
backend=auto
[ "${SLURM_GPUS_ON_NODE:-0}" = 0 ] || backend=cuda

slabmd=${SLABMD:-slabmd}
name=${SLURM_JOB_NAME:-slabmd}
system=$(as_path "$1")
stem=$(as_path "$name")
last_step=$2
checkpoint=$stem.checkpoint.h5
trajectory=$stem.h5md
log=$stem.csv
origin=$stem.origin # the SHA-256 of the file that the chain started from
# In case the signal does not arrive: the limit above, less the same five minutes.
max_time=${MAX_TIME:-14100}
[ -f "$system" ] || refuse "$system: no such file"

later_options=()
for word in "${@:3}"; do
    case ${word%%=*} in
    --steps | --checkpoint | --report | --replicate | --overwrite) refuse "$word cannot be given to a chain of jobs" ;;
    --new-velocities) ;; # for the start alone
    *) later_options+=("$word") ;;
    esac
done

# The lines of `slabmd info` that begin with these words. A title or a file's name never begins a line.
facts() {
    srun --nodes=1 --ntasks=1 "$slabmd" info "$1" | LC_ALL=C grep -aE "^($2)  "
}

# A frame every 10,000 steps, unless the system asks for frames itself. slabmd renews the checkpoint every 15 minutes.
outputs=(--checkpoint "$checkpoint" --trajectory "$trajectory" --log "$log")
asked=$(facts "$system" "Steps|Frames|Stage|Then") || refuse "slabmd cannot read $system"
if [ "$last_step" = end ]; then
    [[ $asked == *Stage* ]] || refuse "$system has no stages; give its last step in place of 'end'"
elif [[ $asked == *Then* ]]; then
    refuse "$system has several stages, each with its own steps; give 'end' in place of the last step"
elif [[ $asked != *Frames* ]]; then
    outputs+=(--trajectory-every 10000)
fi

# Inputs that differ only in their positions or settings have one fingerprint, and $origin tells them apart.
check_descent() {
    local words=Fingerprint ours theirs
    [ -e "$origin" ] || words="Fingerprint|Title|Atoms"
    ours=$(facts "$system" "$words")
    theirs=$(facts "$checkpoint" "$words")
    if [ "$last_step" = end ] && [ -e "$origin" ]; then
        theirs=$ours # each stage of a study may have another fingerprint
    fi
    if [ "$ours" != "$theirs" ] || { [ -e "$origin" ] && [ "$(<"$origin")" != "$digest" ]; }; then
        refuse "$checkpoint does not come from $system. Choose another --job-name, or give the checkpoint as SYSTEM.h5"
    fi
}

if [ ! "$system" -ef "$checkpoint" ]; then
    digest=$(sha256sum <"$system")
    if [ -e "$origin" ] && ! grep -qxE '[0-9a-f]{64}  -' "$origin"; then
        refuse "$origin is in the way. Choose another --job-name"
    elif [ -e "$checkpoint" ]; then
        check_descent
    elif [ -e "$trajectory" ]; then
        refuse "$trajectory exists, but $checkpoint has gone. Put it back, or choose another --job-name"
    elif [ "$last_step" != end ]; then
        # With a checkpoint from the very start, a job that is killed early can be taken up like any other.
        srun "$slabmd" run "$system" --backend "$backend" --steps 0 "${outputs[@]}" "${@:3}"
    fi
    echo "$digest" >"$origin.partial"
    mv "$origin.partial" "$origin"
fi

# A run that fails ends the chain here, with slabmd's status.
if [ "$last_step" != end ]; then
    first_step=$(facts "$checkpoint" Steps | sed -n 's/.*, from step \([0-9]*\) .*/\1/p')
    [[ $first_step =~ ^[0-9]+$ ]] || refuse "slabmd info does not tell the step of $checkpoint"
    if [ "$first_step" -ge "$last_step" ]; then
        echo "The checkpoint is already at step $first_step."
        exit 0
    fi
    report=$stem.from-$first_step.json
    srun "$slabmd" run "$checkpoint" --backend "$backend" --steps $((last_step - first_step)) --max-time "$max_time" \
        "${outputs[@]}" --append --report "$report" "${later_options[@]}"
else
    report=$stem.job-${SLURM_JOB_ID:-$$}.json
    if [ ! -e "$checkpoint" ]; then
        start=("$system" "${@:3}")
    elif [[ $(facts "$checkpoint" "Stage|Then") == *"that is done" ]]; then
        echo "The study is already done."
        exit 0
    else
        start=("$checkpoint" --append "${later_options[@]}")
    fi
    srun "$slabmd" run --backend "$backend" "${start[@]}" --max-time "$max_time" "${outputs[@]}" --report "$report"
fi

# Any other stop, such as scancel's SIGTERM, means that somebody wants no more.
if grep -Eq '^ *"stopped_by": *"(SIGUSR1|--max-time)"' "$report"; then
    sbatch --job-name="$name" "$0" "$@"
fi

#!/bin/bash
# Runs the kit under Slurm. Submit it from the folder that holds reams.sif, cache/ and models/.
# With no reams.sif there, it uses the `reams` command on PATH. See docs/clusters.md.
#
#   sbatch reams.sbatch --profile paper-core                 one job
#   sbatch --array=1-8 reams.sbatch --profile paper-core     eight shards
#   sbatch --gres=none reams.sbatch merge ARRAY_ID           the whole run, from its shards
#   sbatch reams.sbatch resume FOLDER                        finish a job or a shard
#SBATCH --job-name=reams
#SBATCH --gres=gpu:1
#SBATCH --cpus-per-task=8
#SBATCH --mem=64G
#SBATCH --time=12:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@120
set -euo pipefail

# A requeued job keeps its id, so it finds its folder and resumes. A later --out overrides this.
if [ "${1:-}" = merge ]; then
  command=(reams merge "runs/job-${2:?give the id of the array}"-shard-* --out "runs/job-$2")
elif [ "${1:-}" = resume ]; then
  command=(reams "$@")
elif [ -n "${SLURM_ARRAY_TASK_ID:-}" ]; then
  if [ "$SLURM_ARRAY_TASK_MIN" -ne 1 ] || [ "$SLURM_ARRAY_TASK_MAX" -ne "$SLURM_ARRAY_TASK_COUNT" ]
  then
    echo "Shards are counted from 1, with no gaps: give --array=1-N." >&2
    exit 2
  fi
  command=(
    reams reproduce --isolation local --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT"
    --out "runs/job-$SLURM_ARRAY_JOB_ID-shard-$SLURM_ARRAY_TASK_ID" "$@"
  )
else
  command=(reams reproduce --isolation local --out "runs/job-$SLURM_JOB_ID" "$@")
fi

# Slurm requeues by itself after pre-emption or a node's failure, but not at the time limit.
# One task of an array has the array's own job id, by which all of them would be requeued.
this_job=${SLURM_ARRAY_TASK_ID:+${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID}
trap 'scontrol requeue "${this_job:-$SLURM_JOB_ID}"' USR1
trap 'kill $(jobs -p) 2>/dev/null || true' TERM

export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1}
if [ -e reams.sif ]; then
  # Without --workdir, --containall gives a /tmp of only 64 MB.
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  # Mounted through squashfuse, the image has hung while the report was written. So unpack it.
  export APPTAINER_UNSQUASH=${APPTAINER_UNSQUASH:-true} APPTAINER_TMPDIR=$scratch
  options=(
    --containall --workdir "$scratch" --pwd "$PWD"
    --bind "$PWD" --bind "$PWD/cache:/cache:ro" --bind "$PWD/models:/models:ro"
    --env REAMS_CACHE=/cache --env HF_HUB_CACHE=/models --env HF_HUB_OFFLINE=1
    --env "OMP_NUM_THREADS=$OMP_NUM_THREADS"
  )
  # With no Landlock, programs need the node's bubblewrap. That cannot bind from Apptainer's root,
  # which is unbindable until a new mount namespace makes it private.
  if ! grep -qsw landlock /sys/kernel/security/lsm &&
    bwrap --unshare-user --ro-bind / / true 2>/dev/null; then
    options+=(--bind "$(command -v bwrap):/usr/bin/bwrap:ro")
    command=(unshare --map-current-user --mount "${command[@]}")
  fi
  if [ -n "${CUDA_VISIBLE_DEVICES:-}" ]; then
    options+=(--nv)
    export APPTAINERENV_CUDA_VISIBLE_DEVICES=$CUDA_VISIBLE_DEVICES
    export APPTAINERENV_CUDA_DEVICE_ORDER=${CUDA_DEVICE_ORDER:-PCI_BUS_ID}
  fi
  # --containall passes on only the proxy settings, so each server's key is passed by its name.
  for name in $({ echo "$@"; find . -maxdepth 3 \( -name '*.toml' -o -name manifest.json \) -exec cat {} +; } |
    grep -oP 'key_variable\W+\K(?!null)[A-Za-z_]\w*' | sort -u); do
    [ -z "${!name:-}" ] || export "APPTAINERENV_$name=${!name}"
  done
  command=(apptainer exec "${options[@]}" reams.sif "${command[@]}")
fi

# In the background, because bash runs a trap only between commands or during `wait`.
"${command[@]}" &
kit=$!
# A trap ends the wait too, and the unpacked image must stay until the kit has stopped.
until wait "$kit"; do
  status=$?
  kill -0 "$kit" 2>/dev/null || exit "$status"
done

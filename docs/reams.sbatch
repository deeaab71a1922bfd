#!/bin/bash
# Runs `reams reproduce` under Apptainer, as in `sbatch reams.sbatch --profile paper`.
# Submit it from the folder that holds reams.sif, cache/ and models/. See docs/clusters.md.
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
out=runs/job-$SLURM_JOB_ID

# Slurm requeues by itself after pre-emption or a node's failure, but not at the time limit.
trap 'scontrol requeue "$SLURM_JOB_ID"' USR1

# Without --workdir, --containall gives a /tmp of only 64 MB.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

options=(
  --containall --workdir "$scratch" --pwd "$PWD"
  --bind "$PWD" --bind "$PWD/cache:/cache:ro" --bind "$PWD/models:/models:ro"
  --env REAMS_CACHE=/cache --env HF_HUB_CACHE=/models --env HF_HUB_OFFLINE=1
  --env "OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1}"
)
command=(reams reproduce --isolation local --out "$out" "$@")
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
fi

# In the background, because bash runs a trap only between commands or during `wait`.
apptainer exec "${options[@]}" reams.sif "${command[@]}" &
wait $!

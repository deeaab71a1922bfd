#!/bin/sh
# A bundle of the REAMS kit (format $FORMAT). It needs Docker, and neither Python nor a network:
#
#     sh run.sh reproduce --profile $PROFILE
#
# The arguments are those of the `reams` command, which sees the current folder and writes there.
# Programs run in local isolation inside the runner's container. The kit's source is in that
# image, under /opt/reams. The kit's docs/sandbox.md says how to use both containers instead.
set -eu
bundle=$(cd "$(dirname "$0")" && pwd)

if command -v sha256sum >/dev/null; then sum=sha256sum; else sum="shasum -a 256"; fi
echo "Checking the bundle." >&2
(cd "$bundle" && $sum --check --quiet SHA256SUMS) >&2

docker image inspect $RUNNER >/dev/null 2>&1 || docker load --input "$bundle/runner.tar" >&2

# As the caller, who then owns the results.
exec docker run --rm --network=none --read-only --tmpfs=/tmp --shm-size=2g $GPUS \
  --cap-drop=ALL --security-opt=no-new-privileges --security-opt=label=disable \
  --user="$(id -u):$(id -g)" --volume="$bundle:/bundle:ro" --volume="$PWD:$PWD" --workdir="$PWD" \
  --env=REAMS_CACHE=/bundle/cache --env=HF_HUB_CACHE=/bundle/models --env=HF_HUB_OFFLINE=1 \
  --env=OMP_NUM_THREADS $RUNNER reams "$@"

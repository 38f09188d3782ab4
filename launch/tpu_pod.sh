#!/usr/bin/env bash
# Starts one command on all workers of a TPU pod, each of which has jaxshift installed in the same clone.
#
#   launch/tpu_pod.sh NAME ZONE python -m experiments.adaptation_study \
#     --flagfile=launch/adaptation_paper.flags --launcher=pod --output=gs://BUCKET/adaptation
#
# REMOTE_DIR is the clone, from the home folder (default: jaxshift). JAXSHIFT_DATA is passed on if it is set.
set -euo pipefail

if (($# < 3)); then
  echo "Usage: $0 NAME ZONE COMMAND [ARGUMENT ...]" >&2
  exit 1
fi
name=$1 zone=$2
shift 2

# The workers' shells must see each argument as it was given here.
remote="cd $(printf %q "${REMOTE_DIR:-jaxshift}") && PATH=\"\$PWD/.venv/bin:\$PATH\""
if [[ -n ${JAXSHIFT_DATA:-} ]]; then
  remote+=" JAXSHIFT_DATA=$(printf %q "$JAXSHIFT_DATA")"
fi
remote+=" $(printf '%q ' "$@")"
exec gcloud compute tpus tpu-vm ssh "$name" --zone="$zone" --worker=all --command="$remote"

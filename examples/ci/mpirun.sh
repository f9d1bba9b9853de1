#!/bin/sh
# mpirun.sh RANKS SUBJECT [FLAG...], in a folder that all the ranks share.
ranks=$1
shift
rm -f shard*.json
# mpirun ends every rank when one exits with a failure, so the verdict is left to the merge.
mpirun -n "$ranks" sh -c \
    'normcheck run --shard auto --device auto --json "shard{shard}.json" "$@" >/dev/null || true' sh "$@"
normcheck merge shard*.json --json all.json --junit all.xml

#!/usr/bin/env bash
# Runs a sanitized normcheck through each of its paths. A sanitizer's report is the only failure
# looked for here; the verdicts are the other tests' business.
set -euo pipefail
normcheck=$1 nvcc=${2:-}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export ASAN_OPTIONS="log_path=$work/finding:handle_segv=0:handle_sigfpe=0:exitcode=99"
export UBSAN_OPTIONS="log_path=$work/finding:print_stacktrace=1:exitcode=99"

# expect CODE ARGUMENT...
expect() {
    local want=$1 code=0
    shift
    "$normcheck" "$@" >"$work/output" 2>&1 || code=$?
    if [ "$code" -ne "$want" ] || compgen -G "$work/finding*" >/dev/null; then
        echo "normcheck $* gave $code, where $want is due" >&2
        cat "$work/output" "$work"/finding* >&2
        exit 1
    fi
}

reports=(--tap "$work/tap" --junit "$work/xml" --json "$work/json" --html "$work/html")
expect 0 run cpu --cases 200 "${reports[@]}"
expect 1 run faulty/{dropped-tail,one-layout,racy-dgamma,added-sums,zero-blocks} --cases 60 "${reports[@]}"
expect 1 run faulty/{first-width,wrapping-stamp,narrow-xhat,f16-squares,short-noise} --cases 60 --shape 2..5,7..40 "${reports[@]}"
expect 1 run faulty/{gate-side,mx-floor,unscaled-dropout} --cases 20 --shape 2,3,32/64 "${reports[@]}"
expect 0 run style/{invariant,listed} --cases 100 "${reports[@]}"
expect 1 explain faulty/gamma-by-sample layer_norm/bf16/40x70 --dump "$work/dump" "${reports[@]}"
expect 1 compare "$work/dump" --op layer_norm --dtype bf16 "${reports[@]}"
expect 0 run cpu --case layer_norm/f32/3x300 --fd full --jobs 2
expect 0 bench cpu --shape 8,64 --op rms_norm --dtype f32 "${reports[@]}"
for shard in 1 2; do
    expect 1 run faulty/dropped-tail --shape 1..3,6..9 --cases 40 --shard $shard/2 --json "$work/{shard}.json"
done
expect 0 merge "$work"/[12].json --baseline "$work/known" --update-baseline "${reports[@]}"
expect 0 run cpu --suite tests/samples/case-file/version-1.yaml --time 1s
if [ -n "$nvcc" ]; then
    for file in synchronization emulated_features; do
        NVCC=$nvcc expect 1 run tests/subjects/$file.cu --emulate --no-shrink \
            --case rms_norm/f32/2x8/no-gamma --case rms_norm/f32/2x8/no-gamma/stream "${reports[@]}"
    done
fi
expect 0 list
expect 2 run --shape 2,12,3 --groups 5
echo "whole runs are clean under ASan and UBSan"

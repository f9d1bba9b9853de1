#!/usr/bin/env bash
# Runs every linter on all the code; `scripts/lint.sh format` rewrites it instead.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PATH:$PWD/.venv/bin

sources() {
    local pattern
    for pattern in "$@"; do
        find harness reports kernels examples tests scripts -name "$pattern"
    done
}

if [ "${1:-}" = format ]; then
    sources '*.[ch]' '*.[ch]pp' '*.cu' '*.cuh' | xargs clang-format-14 -i
    .venv/bin/ruff format --quiet
    exit
fi

# tidy FLAG...: the files come on standard input.
tidy() {
    xargs -P "$(nproc)" -I{} clang-tidy-14 --quiet {} -- -Iharness/include -Ikernels -Wall -Wextra "$@" \
        2> >(grep -v ' generated' >&2)
}

sources '*.[ch]' '*.[ch]pp' '*.cu' '*.cuh' | xargs clang-format-14 --dry-run --Werror
{ sources '*.sh' '*.bash' && echo .ci/run; } | xargs shellcheck
.venv/bin/ruff format --check --quiet
.venv/bin/ruff check --quiet
.venv/bin/mypy

harness=(-D_GNU_SOURCE -Iharness -I. -isystem .deps/include)
sources '*.c' | grep -v -e ^kernels/cudnn -e ^examples/outside | tidy -std=c11 -fopenmp-simd "${harness[@]}"
sources '*.cpp' | grep -v ^examples/outside | tidy -std=c++17 "${harness[@]}"

if [ -n "${CUDNN_INCLUDES:-}" ]; then
    read -ra includes <<<"$CUDNN_INCLUDES"
    sources '*.c' | grep ^kernels/cudnn | tidy -std=c11 -D_GNU_SOURCE "${includes[@]}"
else
    echo "no cuDNN: kernels/cudnn was not analysed"
fi

if [ -n "${CUDA_ROOT:-}" ]; then
    # clang 14 wants a header that newer toolkits no longer have, and lacks some of their built-ins.
    stub=$(mktemp -d)
    trap 'rm -rf "$stub"' EXIT
    touch "$stub/texture_fetch_functions.h"
    cat >"$stub/built_ins.h" <<<'
        template <class T> __device__ T __ldcs(const T *from);
        template <class T> __device__ void __stcs(T *to, T value);'
    sources '*.cu' | grep -v ^examples/outside |
        tidy -x cuda -std=c++17 -Iharness --cuda-path="$CUDA_ROOT" --cuda-host-only -nocudalib \
        --cuda-gpu-arch=sm_80 -I"$stub" -D__CLANG_CUDA_TEXTURE_INTRINSICS_H__ \
        -Wno-unknown-cuda-version -D__grid_constant__= -D__noinline__= -include "$stub/built_ins.h"
else
    echo "no CUDA toolkit: the .cu files were not analysed"
fi

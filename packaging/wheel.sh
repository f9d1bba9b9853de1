#!/usr/bin/env bash
# Builds a manylinux wheel, with the CUDA built-ins in it: packaging/wheel.sh [FOLDER]
#
# The wheel needs a glibc no older than this system's. Its CUDA kernels are PTX, unless CUDA_ARCH
# holds nvcc's flags for more. NVCC= builds one without them.
set -euo pipefail
folder=$(realpath -m "${1:-dist}")
cd "$(dirname "$0")/.."

# A build of its own, as the checkout's may be for this machine's GPU alone.
export NORMCHECK_BUILD=${NORMCHECK_BUILD:-build/wheel} CUDA_ARCH=${CUDA_ARCH:-}
make all
if [ ! -f "$NORMCHECK_BUILD/subjects/cuda.so" ] && [ "${NVCC-wanted}" ]; then
    echo "No CUDA toolkit was found: set CUDA_HOME, or NVCC= for a wheel without CUDA." >&2
    exit 1
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
python3 -m venv "$work/tools"
export PATH=$work/tools/bin:$PATH
pip install --quiet --disable-pip-version-check auditwheel patchelf
rm -rf build/lib.* build/bdist.* # setuptools would pack what an earlier wheel left there
pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir "$work/plain" .

# cuDNN is a gigabyte, so the cudnn subject uses the user's own, and is skipped without one.
auditwheel repair --strip --exclude 'libcudnn*' --exclude 'libcudart*' \
    --wheel-dir "$work/repaired" "$work"/plain/*.whl
mkdir -p "$folder"
mv -v "$work"/repaired/*.whl "$folder"

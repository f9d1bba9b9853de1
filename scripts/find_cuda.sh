#!/usr/bin/env bash
# Finds what of CUDA works here: scripts/find_cuda.sh NVCC BUILD
#
# It writes variables for make into BUILD, and prints that file's name. What does not work is left
# out, with the reason, so that the rest of normcheck still builds. A toolkit that works is
# remembered for each set of compilers; the GPU and cuDNN are looked for each time.
set -uo pipefail
read -ra nvcc <<<"$1"
read -ra cc <<<"${CC:-cc}"
read -ra cxx <<<"${CXX:-c++}"
build=$2
readonly OLDEST_CUDA=12 OLDEST_CUDNN=9
readonly OLDEST_ARCHITECTURE=70 # that has __grid_constant__
mkdir -p "$build"
work=$(mktemp -d "$build/probe.XXXXXX")
trap 'rm -rf "$work"' EXIT

leave_out() {
    [ "${MAKELEVEL:-0}" -gt 0 ] || echo "normcheck is built without $1: $2" >&2
}

first_error() {
    grep -m 1 -i 'error\|fatal\|not found\|no such' "$work/said" || head -n 1 "$work/said"
}

# Sets `release`, and `host` for $CXX or else for nvcc's own choice.
nvcc_works() {
    local known
    release=$("${nvcc[@]}" --version 2>"$work/said" | sed -n 's/.*release \([0-9.]*\).*/\1/p')
    if [ -z "$release" ]; then
        leave_out CUDA "${nvcc[*]} does not run: $(first_error)"
        return 1
    elif [ "${release%.*}" -lt $OLDEST_CUDA ]; then
        leave_out CUDA "nvcc is $release, and $OLDEST_CUDA.0 or later is needed; name one in NVCC"
        return 1
    fi
    known=$build/nvcc-$(cksum <<<"${nvcc[*]} $release ${cxx[*]} ${NVCC_CCBIN:-}" | cut -d ' ' -f 1)
    [ -f "$known" ] && host=$(cat "$known") && return
    printf '#include <algorithm>\n#include <cuda_fp8.h>\n__global__ void probe() {}\n' >"$work/probe.cu"
    # Of a command such as "ccache g++", nvcc can take only the compiler.
    for host in "-ccbin=${cxx[-1]}" ""; do
        [ -z "$host" ] || [ -z "${NVCC_CCBIN:-}" ] || continue
        if "${nvcc[@]}" ${host:+"$host"} -std=c++17 -shared -Xcompiler=-fPIC "$work/probe.cu" \
            -o "$work/probe.so" >"$work/said" 2>&1; then
            echo "$host" >"$work/host" && mv "$work/host" "$known"
            return
        fi
    done
    leave_out CUDA "nvcc $release cannot compile: $(first_error); CXX names another host compiler"
    return 1
}

# Sets `oldest` to the oldest architecture that the kernels can be built for. Sets `newest` to the
# newest that the GPU runs, or to nothing with no GPU.
suits_gpu() {
    local gpu known
    known=$("${nvcc[@]}" --list-gpu-arch | tr -dc '0-9\n' | awk "\$1 >= $OLDEST_ARCHITECTURE" | sort -n)
    oldest=${known%%$'\n'*} newest=
    "${cc[@]}" scripts/gpu_architecture.c -ldl -o "$work/ask" 2>/dev/null && gpu=$("$work/ask")
    [ -n "${gpu:-}" ] || return 0
    newest=$(awk "\$1 <= $gpu" <<<"$known" | tail -n 1)
    [ -n "$newest" ] && return
    leave_out CUDA "the GPU is sm_$gpu, and with this nvcc the built-in kernels need sm_$oldest"
    return 1
}

toolkit_root() {
    local here
    here=$("${nvcc[@]}" --dryrun -x cu -c /dev/null 2>&1 | sed -n 's/^#\$ _HERE_=//p' | head -n 1)
    realpath "$here/.."
}

# links_cudnn FOLDER...: prints the variables if a program builds with what is in them.
links_cudnn() {
    local folder part includes=() libraries=()
    for folder in "$@"; do
        [ ! -d "$folder/include" ] || [ "$folder" = /usr ] || includes+=(-isystem "$folder/include")
        for part in "$folder/lib64" "$folder/lib"; do
            [ ! -d "$part" ] || libraries+=("-L$part" "-Wl,-rpath,$part")
        done
    done
    libraries+=("-l:libcudnn.so.$OLDEST_CUDNN" -lcudart) # PyPI's has no other name
    "${cc[@]}" -x c -include cudnn.h "${includes[@]}" - "${libraries[@]}" -o /dev/null \
        >"$work/said" 2>&1 <<<"_Static_assert(CUDNN_MAJOR >= $OLDEST_CUDNN, \"cuDNN is older than $OLDEST_CUDNN\");
            int main(void) { return !cudnnGetVersion(); }" || return 1
    echo "CUDNN_INCLUDES := ${includes[*]}"
    echo "CUDNN_LIBRARIES := ${libraries[*]}"
}

# $CUDNN_HOME or the system's, and otherwise the one that PyTorch or JAX has brought.
find_cudnn() {
    local toolkit=("$1" "$1"/targets/*) packaged reason
    links_cudnn ${CUDNN_HOME:+"$CUDNN_HOME"} "${toolkit[@]}" && return
    reason=$(first_error)
    packaged=$(python3 -c 'import nvidia.cudnn as c; print(list(c.__path__)[0])' 2>/dev/null)
    [ -z "${CUDNN_HOME:-}" ] && [ -n "$packaged" ] && links_cudnn "$packaged" "${toolkit[@]}" && return
    leave_out cuDNN "$reason; CUDNN_HOME names a folder with version $OLDEST_CUDNN in include and lib"
}

if nvcc_works && suits_gpu; then
    root=$(toolkit_root)
    echo "CUDA_ROOT := $root"
    echo "CUDA_HOST := $host"
    # With it, the ptxas of 12.0 and 12.1 crashes on several of the kernels for sm_90.
    [[ $release == 12.[01] ]] || echo "LINE_INFO := -lineinfo"
    echo "GPU_ARCH := ${newest:+-arch=sm_$newest}"
    echo "OLDEST_ARCH := -arch=sm_$oldest"
    find_cudnn "$root"
fi >"$work/found.mk"
mv "$work/found.mk" "$build/cuda.mk"
echo "$build/cuda.mk"

#!/usr/bin/env bash
# Provides what one make target needs: scripts/deps.sh build|offline|test|python|lint|fuzz|tools|outside
#
# Libraries that the compiler cannot find are unpacked into .deps/, which needs no root.
# `offline` unpacks all of the build's, for a machine with no network. Missing programs are
# installed with apt-get, and Python packages go into .venv/.
set -euo pipefail
cd "$(dirname "$0")/.."

read -ra cc <<<"${CC:-cc}"
read -ra cxx <<<"${CXX:-c++}"
stage=$PWD/.deps

give_up() {
    echo "normcheck needs these packages (Debian's names): $*" >&2
    echo "Install them, or your system's equivalents, and run make again." >&2
    exit 1
}

# install PACKAGE...
install() {
    local as_root=()
    [ "$(id -u)" -eq 0 ] || as_root=(sudo)
    command -v apt-get >/dev/null || give_up "$@"
    echo "installing $*"
    "${as_root[@]}" apt-get -qq update || true # one dead source must not stop the others
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq install -y --no-install-recommends "$@" >/dev/null || give_up "$@"
}

# unpack PACKAGE...: headers go to .deps/include and static archives to .deps/lib.
unpack() {
    command -v apt-get >/dev/null || give_up "$@"
    echo "unpacking $* into .deps"
    local work deb
    work=$(mktemp -d)
    local apt=(apt-get -qq -o "APT::Sandbox::User=$(id -un)")
    if ! (cd "$work" && "${apt[@]}" download "$@" 2>/dev/null); then
        # The system's package lists are missing or stale, and only root may refresh them.
        mkdir -p "$work/lists/partial"
        apt+=(-o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work")
        "${apt[@]}" update || true
        (cd "$work" && "${apt[@]}" download "$@") || { rm -rf "$work" && give_up "$@"; }
    fi
    for deb in "$work"/*.deb; do dpkg -x "$deb" "$work/root"; done
    mkdir -p "$stage/include" "$stage/lib"
    cp -R "$work/root/usr/include/." "$stage/include"
    find "$work/root/usr/include" -path '*-linux-*' -name '*.h' -exec cp {} "$stage/include" \;
    find "$work/root" -name '*.a' -type f -exec cp {} "$stage/lib" \;
    rm -rf "$work"
}

# programs PROGRAM:PACKAGE...
programs() {
    local entry missing=()
    for entry in "$@"; do
        command -v "${entry%:*}" >/dev/null || missing+=("${entry##*:}")
    done
    [ ${#missing[@]} -eq 0 ] || install "${missing[@]}"
}

# links HEADER [LIBRARY]: whether a program that uses them builds.
links() {
    [ "$1" != mxml.h ] || ! links libmxml4/mxml.h mxml4 || return 0
    local compiler=("${cc[@]}" -x c)
    [[ $1 != *.hpp ]] || compiler=("${cxx[@]}" -x c++)
    printf '#include <%s>\nint main(void) { return 0; }\n' "$1" |
        "${compiler[@]}" - -I"$stage/include" -L"$stage/lib" ${2:+"-l$2"} -o /dev/null 2>/dev/null
}

# libraries PACKAGE:HEADER:LIBRARY...
libraries() {
    local entry package header library missing=()
    for entry in "$@"; do
        IFS=: read -r package header library <<<"$entry"
        links "$header" "$library" || missing+=("$package")
    done
    [ ${#missing[@]} -eq 0 ] || unpack "${missing[@]}"
}

# python_packages FILE
python_packages() {
    programs python3:python3
    if ! .venv/bin/python -m pip --version >/dev/null 2>&1; then
        python3 -c 'import ensurepip' 2>/dev/null || install python3-venv
        python3 -m venv --clear .venv
    fi
    .venv/bin/python -m pip install --quiet --disable-pip-version-check -r "$1"
}

# clang_tool NAME: version 14, as each formats in its own way. Newer systems get it from PyPI.
clang_tool() {
    command -v "$1-14" >/dev/null && return
    command -v apt-get >/dev/null && (install "$1-14") 2>/dev/null && return
    .venv/bin/python -m pip install --quiet --disable-pip-version-check "$1==14.*"
    ln -sf "$1" ".venv/bin/$1-14"
}

# conda_environment NAME PACKAGE...: into .outside/NAME
conda_environment() {
    local conda prefix=$PWD/.outside/$1
    shift
    [ "$(cat "$prefix/wanted" 2>/dev/null)" != "$*" ] || return 0
    conda=$(command -v micromamba || command -v mamba || command -v conda) || {
        echo "The outside libraries come from conda-forge: install micromamba, mamba or conda." >&2
        exit 1
    }
    echo "installing $* into $prefix"
    rm -rf "$prefix"
    "$conda" create --yes --prefix "$prefix" --override-channels -c conda-forge "$@" >/dev/null
    echo "$*" >"$prefix/wanted"
}

case ${1:-} in
build)
    command -v apt-get >/dev/null || command -v "${cxx[0]}" >/dev/null ||
        give_up g++ libpcg-cpp-dev libmxml-dev libjansson-dev libyaml-dev
    programs "${cxx[0]}:g++"
    libraries libpcg-cpp-dev:pcg_random.hpp: libmxml-dev:mxml.h:mxml \
        libjansson-dev:jansson.h:jansson libyaml-dev:yaml.h:yaml
    ;;
offline)
    unpack libpcg-cpp-dev libmxml-dev libjansson-dev libyaml-dev
    ;;
test)
    libraries check:check.h:check_pic libsubunit-dev:subunit/child.h:subunit \
        libgmp-dev:gmp.h:gmp libmpfr-dev:mpfr.h:mpfr
    prove --version >/dev/null 2>&1 || install perl
    ;;
python)
    python_packages tests/requirements.txt
    ;;
tools)
    programs chromium:chromium mpirun:openmpi-bin cmake:cmake pkg-config:pkg-config git:git
    ;;
outside)
    programs ninja:ninja-build
    [ -d /usr/include/dlib ] || install libdlib-dev libblas-dev liblapack-dev
    conda_environment python python=3.11 pytorch-cpu=2.13 onnx=1.22 numpy pip timm
    .outside/python/bin/python -m pip install --quiet --disable-pip-version-check \
        jax cloudpickle pytest transformers==5.27.1
    conda_environment native dlib-cpp=20.0.1 onednn=3.13.4 'llama.cpp=*=cpu*' actionlint
    ;;
fuzz)
    programs clang:clang
    compgen -G "$(clang -print-resource-dir)/lib/*/libclang_rt.fuzzer*" >/dev/null ||
        install "libclang-rt-$(clang -dumpversion | cut -d . -f 1)-dev"
    ;;
lint)
    programs shellcheck:shellcheck
    python_packages scripts/requirements-lint.txt
    clang_tool clang-format
    clang_tool clang-tidy
    ;;
*)
    echo "usage: $0 build|offline|test|python|lint|fuzz|tools|outside" >&2
    exit 2
    ;;
esac

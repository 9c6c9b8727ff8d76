#!/bin/bash
# Compiles the CUDA C++ test kernels into ptx/, so that the tests need no nvcc. Run it after editing cuda/, with
# the names of the edited files or with none for all, and then record the GPU's answers again.
set -euo pipefail
cd "$(dirname "$0")"
scratch=$(mktemp)
trap 'rm -f "$scratch"' EXIT

# Drops what no instruction depends on: comments, debug information other than lines, indentation and this
# machine's paths. The version is lowered to the first that has all they use, so that older drivers accept them.
compact() {
    sed -E -e '/^\s*\.section/,$ { /^\s*\.file/!d }' -e '/^\s*\.file/!s|\s*//.*||' -e 's/^\s+//' -e '/^$/d' \
        -e '/^\.file/ { s|"[^"]*/include/|"cuda-linux/include/|; s|"/[^"]*/cuda/([^/"]*)"|"cuda/\1"|; s|"/[^"]*/|"| }' \
        -e 's/^\.version .*/.version 8.3/' -e '/^\.target/s/, debug//' -e 's/function_name [^,]*/function_name name/'
    echo '.section .debug_str { name: .b8 0 }'
}

compile() {
    nvcc -std=c++17 -ptx -o "$scratch" "${@:3}" "cuda/$1.cu"
    compact <"$scratch" | gzip -9 --no-name >"ptx/$2.ptx.gz"
}

[ $# -gt 0 ] || set -- benchmark control cub faults groups maths pipelines textures traffic warps
for name in "$@"; do
    architecture=sm_80
    [ "$name" != pipelines ] || architecture=sm_90a
    compile "$name" "$name" -arch=$architecture -O3 -lineinfo
    case $name in
    control | groups | maths | warps) compile "$name" "$name-debug" -arch=$architecture -G ;;
    esac
done

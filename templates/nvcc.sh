#!/bin/bash
# nvcc, with the GPUs of CUDAARCHS as its default. Its own is one old GPU, so that every other has to compile PTX, which
# a driver older than the toolkit refuses. An architecture among the caller's options wins.
home=$(readlink -f "${BASH_SOURCE[0]}")
home=${home%/bin/*}

words=" $* ${NVCC_PREPEND_FLAGS:-} ${NVCC_APPEND_FLAGS:-} "
previous=
for word; do
    case $previous=$word in
        -optf=* | --options-file=* | *=-optf=* | *=--options-file=*)
            IFS=, read -ra files <<< "${word#-*=}"
            words+="$(cat -- "${files[@]}" 2> /dev/null) "
            ;;
    esac
    previous=$word
done
given() { [[ $words =~ [[:space:]\"\']($1)[[:space:]=\"\'] ]]; }

defaults=()
if ! given '-arch|--gpu-architecture|-code|--gpu-code|-gencode|--generate-code'; then
    IFS=';' read -ra architectures <<< "${CUDAARCHS:-}"
    # These write one file for one architecture.
    if given '-E|-M|-MM|--?(preprocess|generate-(nonsystem-)?dependencies|ptx|cubin|optix-ir|ltoir)|-d?lto|--(dlink-time-opt|lto)'; then
        architectures=("${architectures[@]:0:1}")
    fi
    for architecture in "${architectures[@]}"; do
        number=${architecture%-*}
        case ${architectures[1]:+several}:$architecture in
            *:native | *:all | *:all-major) defaults+=("-arch=$architecture") ;;
            :[0-9]*-virtual) defaults+=("-arch=compute_$number") ;;
            :[0-9]*) defaults+=("-arch=sm_$number") ;;
            *:[0-9]*-real) defaults+=("-gencode=arch=compute_$number,code=sm_$number") ;;
            *:[0-9]*-virtual) defaults+=("-gencode=arch=compute_$number,code=compute_$number") ;;
            *:[0-9]*) defaults+=("-gencode=arch=compute_$number,code=[sm_$number,compute_$number]") ;;
        esac
    done
fi

# The macro keeps from nvcc a header of late GCC point releases that it can't parse. In nvcc.profile it would stop CMake.
if [ $# -gt 0 ]; then set -- -D_AMXTILEINTRIN_H_INCLUDED "${defaults[@]}" "$@"; fi
exec -a "$home/bin/nvcc" "$home/bin/nvcc.real" "$@"

{{ common.start("Packages that compile against torch, for the target's GPUs and a stated CPU.") }}

{{ common.build_variables() }}
{{ common.scratch("/compiled") }}

# Builders ask for this machine's own CPU, which the nodes may not match.
mkdir "$work/bin"
for compiler in gcc g++; do
    cat > "$work/bin/$compiler" << WRAPPER
#!/bin/sh
for word; do
    shift
    case \$word in
        -march=native) set -- "\$@" {{ cpu.flags }} ;;
        -D__AVX512__ | -D__AVX256__ | -D__SCALAR__) set -- "\$@" {{ cpu.deepspeed }} ;;
        *) set -- "\$@" "\$word" ;;
    esac
done
exec /usr/local/bin/$compiler "\$@"
WRAPPER
    chmod +x "$work/bin/$compiler"
done
export CC="$work/bin/gcc" CXX="$work/bin/g++"

# One compiler can take 5 GB, and a batch job's limit is in its control group.
memory=$(($(sed -n 's/^MemAvailable: *\([0-9]*\) kB/\1/p' /proc/meminfo) * 1024))
if [ -f /mnt/site/memory-limit ] && [ "$(cat /mnt/site/memory-limit)" -lt "$memory" ]; then memory=$(cat /mnt/site/memory-limit); fi
jobs=$((memory / 5000000000))
if [ "$jobs" -gt "$(nproc)" ]; then jobs=$(nproc); fi
if [ "$jobs" -lt 1 ]; then jobs=1; fi
export MAX_JOBS="${MAX_JOBS:-$jobs}" NVCC_THREADS=1

# With no GPU in sight, each of these would build for the CPU, or download a wheel made for another torch.
export FORCE_CUDA=1 DS_ACCELERATOR=cuda
{% for name, value in build_switches.items() %}
[ -n "${{ '{' }}{{ name }}:-}" ] || export {{ name }}={{ value | quote }}
{% endfor %}
export FLASH_ATTN_CUDA_ARCHS={{ flash_attn_architectures | quote }}
mkdir "$work/python"
cat > "$work/python/sitecustomize.py" << 'PYTHON'
{% include "pretend_gpu.py" +%}
PYTHON

{{ common.record_sources() }}

# A wheel that is already under /mnt/wheels came from the cache.
for archive in /mnt/inputs/compiled/*; do
    wheels=/mnt/wheels/${archive##*/}
    if [ ! -d "$wheels" ]; then
        PYTHONPATH=$work/python${PYTHONPATH:+:$PYTHONPATH} sh /mnt/layers/source-build.sh "$archive" \
            python -B -m pip wheel --verbose --no-index --no-deps --no-build-isolation --no-cache-dir --wheel-dir "$work/wheels" "$archive"
        mkdir -p /mnt/wheels
        cp -R "$work/wheels" "$wheels.partial" && mv "$wheels.partial" "$wheels" && rm -r "$work/wheels"
    fi
    {{ common.pip_install("compiled", '"$wheels"/*.whl', "/compiled") | indent }}
    record_sources "$archive" /compiled
done
{{ common.finish_python("/compiled", "/compiled") }}

# What proves a package that the user named, where its import proves too little. test_cuda's `packages` check imports
# the package and runs `cpu`; `packages-gpu` runs `gpu`. Each runs in a process of its own, on Python 3.7 or later.
#
# source    where the probe's facts come from
# names     its other names on PyPI and conda-forge
# indirect  yes to probe it also where another package brought it in
# modules   what to import, where the package's own files mislead
# cpu, gpu  Python code, which may set `detail` to say what it proved. It fails by any exception, and can use:
#             Failure(detail, cause, fix), Skip(reason), Path, numbers("2.4.1") -> (2, 4, 1)
#             context.image (image.json), context.architecture, context.gpus
#             run(program, *words) -> its output
#             require_cuda_build(version)  fails unless that is the image's CUDA major
#             require_libraries(file)      fails unless the CUDA libraries that it is linked to load, and are of that major
#             compare({name: got}, {name: expected}, place)
# fixes     for a cause, the fix to give in place of its general one

transformers:
  source: transformers/utils/import_utils.py, which turns off a torch that is too old, and only logs it
  indirect: yes
  cpu: |
    import importlib.util
    import transformers

    if importlib.util.find_spec("torch"):
        import torch

        if not transformers.is_torch_available():
            raise Failure(
                f"transformers {transformers.__version__} has turned off torch {torch.__version__}, so it has no models",
                "framework-disabled",
            )
        model = transformers.GPT2Model(transformers.GPT2Config(n_layer=1, n_head=2, n_embd=8, vocab_size=16))
        model(torch.tensor([[1, 2, 3]]))
        detail = "runs a model on torch"
  gpu: |
    import importlib.util
    import transformers

    if not importlib.util.find_spec("torch"):
        raise Skip("the image has no torch")
    import torch

    model = transformers.GPT2Model(transformers.GPT2Config(n_layer=1, n_head=2, n_embd=16, vocab_size=16)).eval()
    tokens = torch.tensor([[1, 2, 3]])
    expected = model(tokens)[0].detach()
    compare({"a model": model.cuda()(tokens.cuda())[0].detach()}, {"a model": expected}, "the GPU")
    detail = "runs a model on the GPU"
  fixes:
    framework-disabled: Run `cudakiln lock --upgrade`, which chooses a transformers that accepts this torch, and build again. If the spec pins either, loosen that pin.

onnxruntime-gpu:
  source: https://onnxruntime.ai/docs/execution-providers/CUDA-ExecutionProvider.html; it falls back to the CPU with a warning
  cpu: |
    import onnxruntime

    if "CUDAExecutionProvider" not in onnxruntime.get_available_providers():
        fix = "Take `onnxruntime` out of the spec: it overwrites the files of onnxruntime-gpu."
        raise Failure("it has no CUDA provider", "cpu-only-build", fix)
    if hasattr(onnxruntime, "preload_dlls"):
        onnxruntime.preload_dlls()
    require_libraries(Path(onnxruntime.__file__).parent / "capi/libonnxruntime_providers_cuda.so")
    detail = "has its CUDA provider, whose libraries load"
  gpu: |
    import numpy
    import onnxruntime.datasets

    if hasattr(onnxruntime, "preload_dlls"):
        onnxruntime.preload_dlls()
    model = onnxruntime.datasets.get_example("sigmoid.onnx")
    session = onnxruntime.InferenceSession(model, providers=["CUDAExecutionProvider"])
    if session.get_providers()[0] != "CUDAExecutionProvider":
        raise Failure("it fell back to the CPU")
    (given,) = session.get_inputs()
    values = numpy.linspace(-3, 3, numpy.prod(given.shape), dtype="float32").reshape(given.shape)
    compare({"sigmoid": session.run(None, {given.name: values})[0]}, {"sigmoid": 1 / (1 + numpy.exp(-values))}, "the GPU")
    detail = "runs a model on its CUDA provider"
  fixes:
    toolkit-framework-mismatch: Run `cudakiln lock --upgrade`, which chooses an onnxruntime-gpu for this CUDA, and build again. If the spec pins it, loosen that pin.
    cuda-library-missing: Run `cudakiln lock --upgrade`, which adds the libraries that onnxruntime-gpu needs, and build again.

cupy:
  source: https://docs.cupy.dev/en/stable/install.html; it compiles every kernel with NVRTC at first use
  names: [cupy-core, cupy-cuda11x, cupy-cuda12x, cupy-cuda13x]
  modules: [cupy]
  cpu: |
    from cupy_backends.cuda.api import driver
    from cupy_backends.cuda.libs import nvrtc

    # conda-forge's build and the newest wheels give 0 here.
    if driver.get_build_version():
        require_cuda_build(driver.get_build_version() // 1000)
    program = nvrtc.createProgram('extern "C" __global__ void fill(float *x) { x[0] = 1; }', "fill.cu", [], [])
    nvrtc.compileProgram(program, [f"-arch=compute_{context.architecture.replace('.', '')}"])
    detail = "compiles a kernel with NVRTC %d.%d" % nvrtc.getVersion()
  gpu: |
    import cupy

    values = cupy.arange(1000, dtype="float64")
    compare({"a sum": float((values * values).sum())}, {"a sum": sum(n * n for n in range(1000))}, "the GPU")
    detail = "runs a kernel"

bitsandbytes:
  source: bitsandbytes/cextension.py, which loads the library for torch's CUDA, and without it falls back to the CPU
  cpu: |
    import types
    import bitsandbytes.cextension as extension
    import torch

    if torch.version.cuda and hasattr(extension, "get_cuda_bnb_library_path"):
        release = numbers(torch.version.cuda)[:2]
        specs = types.SimpleNamespace(
            cuda_version_string="%d%d" % release,
            cuda_version_tuple=release,
            highest_compute_capability=numbers(context.architecture),
            has_cublaslt=True,
            has_imma=True,
        )
        library = Path(extension.get_cuda_bnb_library_path(specs))
        if not library.exists():
            fix = "Choose a release of bitsandbytes that has this library, or another build of torch."
            raise Failure(f"it has no {library.name}, for torch's CUDA", "toolkit-framework-mismatch", fix)
        require_libraries(library)
        detail = f"has {library.name}, whose libraries load"
  gpu: |
    import torch
    from bitsandbytes import functional

    values = torch.linspace(-1, 1, 4096, device="cuda")
    back = functional.dequantize_blockwise(*functional.quantize_blockwise(values))
    compare({"8-bit values": back}, {"8-bit values": values}, "the GPU", 0.05)
    detail = "quantises on the GPU"

torchvision:
  source: torchvision/extension.py, which only warns where its operators do not load
  cpu: |
    import torch
    import torchvision

    torchvision.ops.nms(torch.tensor([[0.0, 0, 2, 2], [0, 0, 2, 2.1]]), torch.tensor([1.0, 0.5]), 0.5)
    detail = "has operators that fit torch"
  gpu: |
    import torch
    import torchvision

    boxes = torch.tensor([[0.0, 0, 2, 2], [0, 0, 2, 2.1], [5, 5, 6, 6]], device="cuda")
    kept = torchvision.ops.nms(boxes, torch.tensor([1.0, 0.5, 0.2], device="cuda"), 0.5)
    compare({"nms": kept}, {"nms": [0, 2]}, "the GPU")
    detail = "runs an operator on the GPU"

torchcodec:
  source: torchcodec/_core/ops.py, which loads the library for the first FFmpeg that it finds
  indirect: yes
  cpu: |
    import torchcodec.decoders
    import wave

    detail = "loads FFmpeg"
    if hasattr(torchcodec.decoders, "AudioDecoder"):
        with wave.open("tone.wav", "wb") as file:
            file.setparams((1, 2, 8000, 0, "NONE", ""))
            file.writeframes(b"\x00\x40" * 800)
        samples = torchcodec.decoders.AudioDecoder("tone.wav").get_samples_played_in_range(0.0).data
        compare({"a sample": float(samples[0, 0])}, {"a sample": 0.5}, "the CPU")
        detail = "decodes sound with FFmpeg"

apex:
  source: apex/optimizers/fused_adam.py, which needs amp_C only when an optimiser is made
  names: [nvidia-apex]
  modules: [apex]
  cpu: |
    import importlib.util

    if not importlib.util.find_spec("amp_C"):
        fix = "Take a revision of apex from August 2025 or later, which reads APEX_CUDA_EXT."
        raise Failure("it has no amp_C, so its fused optimisers can't be made", "cpu-only-build", fix)
    detail = "has its extensions"
  gpu: |
    import torch
    from apex.optimizers import FusedAdam

    weights = torch.ones(8, device="cuda", requires_grad=True)
    weights.sum().backward()
    FusedAdam([weights], lr=0.5).step()
    compare({"a step": weights.detach()}, {"a step": [0.5] * 8}, "the GPU")
    detail = "takes a step of FusedAdam"

gromacs:
  source: the output of `gmx --version`
  cpu: |
    import re
    import shutil

    program = next(filter(shutil.which, ("gmx", "gmx_mpi", "gmx_d", "gmx_mpi_d")), "gmx")
    support = re.search(r"GPU support:\s*(\S+)", run("bash", "-c", f"{program} --version"))
    if not support or support.group(1) != "CUDA":
        fix = "Ask for conda-forge's CUDA build, as `gromacs * *cuda*`, or run `cudakiln lock --upgrade`."
        raise Failure(f"{program} reports GPU support: {support.group(1) if support else 'none'}", "cpu-only-build", fix)
    detail = "reports CUDA"

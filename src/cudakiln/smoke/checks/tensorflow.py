"""TensorFlow, on the CPU and on each GPU."""

from __future__ import annotations

import importlib
import re
from typing import Any

from .. import distributions, frameworks, libraries, workload
from ..context import Context, numbers
from ..outcome import Failure


def compute(tf: Any, device: str = "/CPU:0") -> None:
    numpy = importlib.import_module("numpy")
    matrix, other, product, weights = (numpy.array(values, "float32") for values in workload.INPUTS)
    tf.config.set_soft_device_placement(False)  # or an op that can't run on the GPU moves to the CPU unseen
    compiled = tf.function(lambda x: tf.sin(x) * tf.math.erf(x) + tf.exp(x), jit_compile=True, autograph=False)
    with tf.device(device):
        results = {
            "matmul": tf.matmul(matrix, other),
            "convolution": tf.nn.conv2d(other[None, :, :, None], weights[:, :, None, None], 1, "VALID"),
            "fft": tf.signal.fft(other.astype("complex64")),
            "solve": tf.linalg.solve(matrix, product),
            "elementwise": compiled(tf.constant(other)),
        }
    frameworks.compare({name: value.numpy() for name, value in results.items()}, workload.expected(), device)


def _load(context: Context) -> tuple[Any, dict[str, Any]]:
    tf = frameworks.load(context, "tensorflow")
    built = dict(tf.sysconfig.get_build_info())
    cuda = built.get("cuda_version") if built.get("is_cuda_build") else None
    frameworks.require_cuda_build(context, f"TensorFlow {tf.__version__}", cuda)
    return tf, built


def _cudnn_built_with(built: dict[str, Any]) -> tuple[int, ...]:
    """The build's record has the major alone. The wheel's requirements have the minor that a GPU run insists on."""
    major = numbers(built["cudnn_version"])[:1]
    distribution = distributions.find("tensorflow")
    metadata = distribution.text("METADATA") if distribution else ""
    requirements = "\n".join(re.findall(r"^Requires-Dist:.*", metadata, re.MULTILINE))
    found = re.search(r"nvidia.cudnn[^;\n]*?[=>]=\s*([\d.]+)", requirements)
    return numbers(found.group(1))[:2] if found and numbers(found.group(1))[:1] == major else major


def among_others(context: Context, tf: Any) -> None:
    compute(tf)


def on_cpu(context: Context) -> str:
    frameworks.hide_gpus()
    tf, built = _load(context)
    compute(tf)
    # It opens these by name once it has seen a GPU, and ignores the GPU if one is missing.
    core = next(path for path in libraries.loaded() if path.name.startswith("libtensorflow_framework.so"))
    libraries.load_as(core, context.image["math_libraries"])
    cudnn = libraries.require_cudnn(core, _cudnn_built_with(built))
    described = f"TensorFlow {tf.__version__} for CUDA {built['cuda_version']}, cuDNN {cudnn}"
    return f"{described}; right on the CPU; {libraries.audit(context)}"


def on_gpu(context: Context) -> str:
    frameworks.share_gpus()
    tf, _ = _load(context)
    devices = tf.config.list_logical_devices("GPU")
    if not devices:
        raise Failure("the driver has a GPU, but TensorFlow does not use it")
    for device in devices:
        compute(tf, device.name)
    libraries.audit(context)
    return f"{workload.LIBRARIES} and XLA with libdevice agree with the CPU on {len(devices)} GPU(s)"

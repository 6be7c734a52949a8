// Import torch first, then: axpy.axpy(a, x, y) gives a * x + y.
#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/python.h>

__global__ void axpy_kernel(float a, const float* x, float* y, int64_t count) {
    int64_t index = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (index < count) y[index] += a * x[index];
}

at::Tensor axpy(float a, at::Tensor x, at::Tensor y) {
    TORCH_CHECK(x.sizes() == y.sizes() && x.device() == y.device(), "x and y must be alike");
    if (!x.is_cuda() || x.numel() == 0) return a * x + y;
    c10::cuda::CUDAGuard on_device(x.device());
    at::Tensor input = x.contiguous(), result = y.contiguous().clone();
    axpy_kernel<<<(x.numel() + 255) / 256, 256, 0, at::cuda::getCurrentCUDAStream()>>>(
        a, input.data_ptr<float>(), result.data_ptr<float>(), x.numel());
    return result;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("axpy", &axpy); }

// One function, run by the CPU and by each GPU. Usage: kernel cpu|gpu
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 4096, BLOCK = 128 };

#define MUST(call)                                                                                   \
    do {                                                                                             \
        cudaError_t code = (call);                                                                   \
        if (code != cudaSuccess) {                                                                   \
            printf("error: %s: %s: %s\n", #call, cudaGetErrorName(code), cudaGetErrorString(code)); \
            exit(1);                                                                                 \
        }                                                                                            \
    } while (0)

__host__ __device__ float wave(int index) { return 2.0f + sinf(index / 64.0f); }

__global__ void fill(float *values) {
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    values[index] = wave(index);
}

static void verify(const float *values) {
    for (int index = 0; index < COUNT; index++) {
        double expected = 2.0 + sin(index / 64.0);
        if (!(fabs(values[index] - expected) < 1e-4)) {
            printf("error: wrong result at %d: %f in place of %f\n", index, values[index], expected);
            exit(1);
        }
    }
}

int main(int argc, char **argv) {
    static float values[COUNT];
    printf("runtime=%d.%d\n", CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
    if (argc < 2 || strcmp(argv[1], "gpu") != 0) {
        for (int index = 0; index < COUNT; index++) values[index] = wave(index);
        verify(values);
        return 0;
    }
    int gpus = 0;
    MUST(cudaGetDeviceCount(&gpus));
    for (int gpu = 0; gpu < gpus; gpu++) {
        float *on_gpu;
        MUST(cudaSetDevice(gpu));
        MUST(cudaMalloc(&on_gpu, sizeof values));
        MUST(cudaMemset(on_gpu, 0, sizeof values));
        fill<<<COUNT / BLOCK, BLOCK>>>(on_gpu);
        MUST(cudaGetLastError());
        MUST(cudaMemcpy(values, on_gpu, sizeof values, cudaMemcpyDeviceToHost));
        MUST(cudaFree(on_gpu));
        verify(values);
    }
    printf("gpus=%d\n", gpus);
    return 0;
}

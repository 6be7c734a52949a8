# A CUDA extension from a local folder, and DeepSpeed's ops, compiled into the image for two kinds of GPU.
version: 3
name: extension
cuda: 12.1
frameworks: [torch==2.4.1, deepspeed]
gpu: [A100, H100]
compiled: [./axpy]
deepspeed_ops: [async_io, gds, cpu_adam, fused_adam]

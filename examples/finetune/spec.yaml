# Fine-tuning across nodes with ZeRO-Infinity and flash-attn. docs/jobs.md has the commands.
# Build with --target, so that what has to be compiled is for your GPUs alone.
version: 3
name: finetune
base: rocky9
frameworks: [torch==2.8.0, deepspeed]
pip: ["transformers>=4.56,<5", accelerate]
compiled: [flash-attn==2.8.3]
deepspeed_ops: [async_io, gds, cpu_adam, fused_adam]

"""Fine-tune a causal language model on a text file. It runs once a GPU, and reads its rank from the environment."""

import argparse
import json
import os
import tempfile
from pathlib import Path

import deepspeed
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.integrations import HfDeepSpeedConfig

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model", help="a folder that holds a Transformers model and its tokenizer")
parser.add_argument("text", type=Path, help="the text to train on")
parser.add_argument("--config", type=Path, default=Path(__file__).with_name("zero-infinity.json"))
parser.add_argument("--output", default="tuned")
parser.add_argument("--length", type=int, default=2048, help="tokens in a sample")
parser.add_argument("--attention", default="flash_attention_2", help="sdpa needs no flash-attn")
parser.add_argument("--local_rank", help="passed by the deepspeed launcher, and not used")
args = parser.parse_args()

deepspeed.init_distributed()
rank, ranks = torch.distributed.get_rank(), torch.distributed.get_world_size()
deepspeed.get_accelerator().set_device(int(os.environ["LOCAL_RANK"]))

tokenizer = AutoTokenizer.from_pretrained(args.model)
tokens = torch.tensor(tokenizer(args.text.read_text(encoding="utf-8"))["input_ids"])
config = json.loads(args.config.read_text())
# Every rank must take the same number of steps, so the remainder is dropped.
shape = (ranks, config["train_micro_batch_size_per_gpu"], args.length)
steps = len(tokens) // torch.Size(shape).numel()
if steps < config["gradient_accumulation_steps"]:
    parser.error(f"{args.text} has too few tokens for one optimizer step on {ranks} ranks")
batches = tokens[: steps * torch.Size(shape).numel()].view(steps, *shape)[:, rank]

# Jobs that share a node must not share swap files, and each removes its own.
offloads = [each for each in config["zero_optimization"].values() if isinstance(each, dict) and "nvme_path" in each]
with tempfile.TemporaryDirectory(dir=offloads[0]["nvme_path"] if offloads else None) as swap:
    for offload in offloads:
        offload["nvme_path"] = swap
    # While this object lives, Transformers shards the weights as it loads them.
    sharding = HfDeepSpeedConfig(config)
    model = AutoModelForCausalLM.from_pretrained(args.model, dtype=torch.bfloat16, attn_implementation=args.attention)
    model.gradient_checkpointing_enable()
    engine, *_ = deepspeed.initialize(model=model, model_parameters=model.parameters(), config=config)
    engine.train()

    for step, batch in enumerate(batches, 1):
        inputs = batch.to(engine.device)
        loss = engine(input_ids=inputs, labels=inputs, use_cache=False).loss
        engine.backward(loss)
        engine.step()
        if rank == 0:
            print(f"batch {step} of {steps}: loss {loss.item():.3f}", flush=True)

    engine.save_16bit_model(args.output)
    if rank == 0:
        model.config.save_pretrained(args.output)
        tokenizer.save_pretrained(args.output)

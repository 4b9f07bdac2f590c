"""Times dry runs of two language models, each beside its peer. Python needs PyTorch and transformers, and no GPU.

- `generate` with the shape of Llama 2 7B, whose control flow is computed, beside a process that only makes its imports.
- A training step of GPT-2 with no values computed, beside the same step on PyTorch's fake tensors.

The sides take turns, and the best time counts. Exits with 1 if a figure misses its goal.
"""

import subprocess
import sys

from dry_import import parse_options, peak_megabytes, seconds

IMPORTS = "import torch; from transformers import AutoModelForCausalLM, LlamaConfig"
GENERATE = f"""{IMPORTS}
with torch.device("cuda"):
    model = AutoModelForCausalLM.from_config(LlamaConfig(), dtype=torch.float16).eval()
prompts = torch.randint(3, 32000, (8, 64)).cuda()
text = model.generate(prompts, attention_mask=torch.ones_like(prompts), max_new_tokens=8, pad_token_id=0)
assert text.shape == (8, 72)
"""
TRAIN = """
import contextlib, sys, time, torch
from torch._subclasses import FakeTensorMode
from transformers import GPT2Config, GPT2LMHeadModel

is_fake = sys.argv[1] == "fake"
with FakeTensorMode() if is_fake else contextlib.nullcontext():
    # With no GPU, autograd refuses fake tensors on "cuda".
    with torch.device("cpu" if is_fake else "cuda"):
        model, tokens = GPT2LMHeadModel(GPT2Config()), torch.randint(50257, (8, 1024))
    optimizer, times = torch.optim.AdamW(model.parameters(), foreach=True), []
    for _ in range(5):
        start = time.perf_counter()
        model(tokens, labels=tokens).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        times.append(time.perf_counter() - start)
print(min(times))
"""
GENERATE_LIMIT, MEMORY_LIMIT_MB = 2, 2000


def printed_seconds(command: list[str]) -> float:
    return float(subprocess.run(command, capture_output=True, text=True, timeout=600, check=True).stdout)


def main() -> int:
    options = parse_options(__doc__)
    python, dry = [options.python, "-c"], [options.launchcheck, "run", "--dry", "--gpu", "H100"]

    generate = [*dry, "--", *python, GENERATE]
    times = [(seconds([*python, IMPORTS]), seconds(generate)) for _ in range(options.rounds)]
    imports, whole = map(min, zip(*times, strict=True))
    memory = peak_megabytes(generate)
    print(f"generate: {imports:.1f} s of imports, {whole:.1f} s dry: {whole / imports:.2f}x (limit {GENERATE_LIMIT})")
    print(f"its host memory: {memory:.0f} MB (limit {MEMORY_LIMIT_MB})")

    fake = printed_seconds([*python, TRAIN, "fake"])
    step = printed_seconds([*dry, "--compute", "0", "--", *python, TRAIN, "dry"])
    print(
        f"training step: {fake * 1000:.0f} ms on fake tensors, {step * 1000:.0f} ms dry: {step / fake:.2f}x (limit 1)"
    )
    return int(whole > GENERATE_LIMIT * imports or memory > MEMORY_LIMIT_MB or step > fake)


if __name__ == "__main__":
    sys.exit(main())

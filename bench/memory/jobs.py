"""PyTorch jobs whose memory grows with one number. Weights are random.

usage: jobs.py JOB SIZE    run one
       jobs.py             on an idle GPU: print each job's peak at its usual size, and the sizes between which it stops fitting
"""

import gc
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.nn import functional

USUAL_SIZES = {
    "gru": 64,
    "vit": 64,
    "llama_training": 2,
    "unet": 8,
    "spectrogram": 256,
    "volume_fft": 8,
    "bert_inference": 256,
    "speech_lstm": 64,
    "mobilenet": 128,
    "graph_network": 200,
    "least_squares": 100,
}


def train(model: nn.Module, loss: Callable[[Any], torch.Tensor], dtype: torch.dtype | None = None) -> None:
    update = torch.optim.AdamW(model.parameters())
    for _ in range(2):
        update.zero_grad()
        with torch.autocast("cuda", dtype, enabled=dtype is not None):
            value = loss(model)
        value.backward()
        with torch.device("cpu"):  # where the optimiser counts its steps
            update.step()


def gru(size: int) -> None:
    series = torch.randn(300, size, 128)
    train(nn.GRU(128, 768, 2, bidirectional=True, dropout=0.1), lambda model: model(series)[0].square().mean())


def speech_lstm(size: int) -> None:
    frames = torch.randn(size, 400, 80, dtype=torch.float16)
    train(nn.LSTM(80, 640, 4, batch_first=True, bidirectional=True).half(), lambda model: model(frames)[0].mean())


def vit(size: int) -> None:
    import timm

    images = torch.randn(size, 3, 224, 224)
    train(timm.create_model("vit_base_patch16_224"), lambda model: model(images).mean(), torch.bfloat16)


def mobilenet(size: int) -> None:
    import torchvision

    images = torch.randn(size, 3, 224, 224).to(memory_format=torch.channels_last)
    model = torchvision.models.mobilenet_v2().to(memory_format=torch.channels_last)
    train(model, lambda model: model(images).mean(), torch.float16)


def llama_training(size: int) -> None:
    import transformers

    config = transformers.LlamaConfig(
        hidden_size=1024,
        intermediate_size=2816,
        num_hidden_layers=8,
        num_attention_heads=16,
        num_key_value_heads=4,
        use_cache=False,
    )
    tokens = torch.randint(30000, (size, 1024))
    train(
        transformers.LlamaForCausalLM(config), lambda model: model(input_ids=tokens, labels=tokens).loss, torch.bfloat16
    )


def bert_inference(size: int) -> None:
    import transformers

    with torch.no_grad():
        transformers.BertForMaskedLM(transformers.BertConfig(num_hidden_layers=2)).half().eval()(
            torch.randint(30000, (size, 256))
        )


def unet(size: int) -> None:
    def block(inputs: int, outputs: int) -> nn.Module:
        return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1), nn.GroupNorm(8, outputs), nn.SiLU())

    def loss(model: Any) -> torch.Tensor:
        top = model[0](images)
        low = model[1](functional.max_pool2d(top, 2))
        return torch.mean(model[2](torch.cat([top, functional.interpolate(low, scale_factor=2)], 1)))

    images = torch.randn(size, 3, 384, 384)
    train(nn.ModuleList([block(3, 64), block(64, 128), block(192, 64)]), loss)


def spectrogram(size: int) -> None:
    sound = torch.randn(size, 441000, dtype=torch.float64)
    torch.fft.irfft(torch.fft.rfft(sound) * 0.5)
    torch.stft(sound, 400, 200, window=torch.hann_window(400, dtype=torch.float64), return_complex=True).abs()


def volume_fft(size: int) -> None:
    torch.fft.irfftn(
        torch.fft.rfftn(torch.randn(size, 200, 240, 200, dtype=torch.float64), dim=(1, 2, 3)), dim=(1, 2, 3)
    )


def graph_network(size: int) -> None:
    nodes = size * 1000
    edges = torch.sparse_csr_tensor(
        torch.arange(nodes + 1) * 8, torch.arange(nodes * 8) % nodes, torch.ones(nodes * 8), (nodes, nodes)
    )
    features, layer = torch.randn(nodes, 256), nn.Linear(256, 256)
    with torch.no_grad():
        for _ in range(2):
            features = torch.relu(edges @ layer(features))


def least_squares(size: int) -> None:
    torch.linalg.qr(torch.randn(size * 1000, 512))


def run(job: str, size: int) -> None:
    torch.set_default_device("cuda")
    globals()[job](size)
    torch.cuda.synchronize()


def fits(job: str, size: int) -> bool:
    """Starts with an empty pool, as a new process would."""
    gc.collect()
    torch._C._cuda_clearCublasWorkspaces()
    torch.backends.cuda.cufft_plan_cache.clear()
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    try:
        run(job, size)
    except torch.OutOfMemoryError as error:
        print(job, size, error, file=sys.stderr)
        return False
    return True


def measure(job: str, size: int) -> None:
    end = time.monotonic() + 15
    fits(job, size)
    free, total = torch.cuda.mem_get_info()
    allocated = torch.cuda.max_memory_allocated()
    row = [job, size, allocated, torch.cuda.max_memory_reserved(), total - free - torch.cuda.memory_reserved()]
    print(*row, "", "", sep=",", flush=True)
    if job == "least_squares":  # cuSOLVER's sizes overflow before the GPU is full
        return
    fits(job, 2 * size)
    guess = size + size * (total - allocated) // (torch.cuda.max_memory_allocated() - allocated)
    runs, fails, trial = 0, 0, int(guess * 0.96)
    while time.monotonic() < end and not (fails and fails - runs <= max(1, runs // 300)):
        runs, fails = (trial, fails) if fits(job, trial) else (runs, trial)
        trial = (runs + fails) // 2 if runs and fails else int(trial * 1.05 + 1 if runs else trial * 0.92)
        print(*row, runs or "", fails or "", sep=",", flush=True)  # a job's last row holds


def main() -> None:
    if len(sys.argv) > 1:
        return run(sys.argv[1], int(sys.argv[2]))
    import timm  # noqa: F401
    from transformers import BertForMaskedLM, LlamaForCausalLM  # noqa: F401

    sys.stdin.read()  # until the GPU is idle
    gc.freeze()
    for job, size in USUAL_SIZES.items():
        if os.fork() == 0:
            return measure(job, size)
        os.wait()


if __name__ == "__main__":
    main()

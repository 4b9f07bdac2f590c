"""Cases of computed values. Each argument names one, and the output is a JSON object of what each returned."""

import atexit
import copy
import ctypes
import gc
import json
import resource
import sys
import traceback
import warnings
from concurrent.futures import ThreadPoolExecutor

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

uncomputed_reads = ctypes.CDLL(None).launchcheck_uncomputed_reads


def is_true(tensor):
    before = uncomputed_reads()
    tensor.cpu()
    return uncomputed_reads() == before


def unknown(*shape):
    """No CPU can stand in for a kernel that the program brings itself."""
    return torch.cuda.jiterator._create_jit_fn("template <typename T> T own(T x) { return x; }")(
        torch.ones(shape, device="cuda")
    )


def sparse(x):
    places = torch.tensor([[0, 1, 1, 3, 0], [1, 2, 2, 0, 1]], device=x.device)
    return torch.sparse_coo_tensor(places, x.detach().flatten()[:5], (4, 4), check_invariants=False)


def assigned(x):
    y = torch.empty_like(x)
    y[:, 1], y[:, 2] = x[0], 2
    return y[:, 1:3].cumsum(0)


def differing_from_the_cpu():
    convolutions = [nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.Conv2d(8, 8, 3, groups=8), nn.ConvTranspose2d(8, 2, 2)]
    labels = torch.tensor([1, 2, 3, 1], dtype=torch.int32)
    functions = {
        "convolutions": (nn.Sequential(*convolutions), (2, 3, 9, 9)),
        "transformer": (nn.TransformerEncoderLayer(32, 4, 64, 0.0), (5, 2, 32)),
        "half attention": (
            lambda x: F.scaled_dot_product_attention(*[x.half() / 4] * 3, is_causal=True),
            (1, 2, 5, 16),
        ),
        "lstm": (nn.LSTM(4, 8, 2, bidirectional=True), (5, 3, 4)),
        "gru": (nn.GRU(4, 8, bias=False), (5, 3, 4)),
        "lstm cell": (nn.LSTMCell(4, 8), (3, 4)),
        "gru cell": (nn.GRUCell(4, 8), (3, 4)),
        "rms norm": (nn.RMSNorm(8), (3, 8)),
        "ctc": (lambda x: F.ctc_loss(x.log_softmax(2), labels, [6, 6], [2, 2]), (6, 2, 4)),
        "numbers": (lambda x: 10000 ** (x / 9) + (x * 9).long() % 3 + x.detach().ldexp(x.int()), (9,)),
        "matrix_exp": (torch.matrix_exp, (3, 3)),
        "solvers": (lambda x: torch.linalg.svdvals(x) + torch.linalg.solve(x, x[0]), (4, 4)),
        "fft": (lambda x: torch.fft.rfft(x).conj().imag, (16,)),
        "masks": (lambda x: x[x > 0].repeat_interleave(x[x > 0].ceil().long()), (40,)),
        "unique": (lambda x: (x * 3).long().abs().unique().bincount(), (40,)),
        "equal": (lambda x: x * torch.equal(x, x + 0) + torch.equal(x, x + 1), (4,)),
        "views": (assigned, (4, 4)),
        "sparse": (lambda x: sparse(x) @ x + sparse(x).coalesce().to_sparse_csr() @ x, (4, 4)),
        "vmap": (torch.func.vmap(torch.func.grad(lambda row: row.sin().sum())), (4, 3)),
    }

    def results(function, x):
        function = copy.deepcopy(function).to(x.device) if isinstance(function, nn.Module) else function
        y = function(x.requires_grad_())
        y = y[0] if isinstance(y, tuple) else y
        sources = [x, *(function.parameters() if isinstance(function, nn.Module) else ())]
        return [y, *(torch.autograd.grad(y.square().sum(), sources) if y.requires_grad else ())]

    differing = []
    for name, (function, shape) in functions.items():
        x = torch.randn(shape)
        pairs = zip(results(function, x.cuda()), results(function, x), strict=True)
        if not all(is_true(found) and torch.allclose(found.cpu(), wanted, 2e-2, 2e-3) for found, wanted in pairs):
            differing.append(name)
    return differing


def what_the_program_sees():
    x, layer = torch.ones(4, 4, device="cuda"), nn.Linear(4, 4).cuda()
    state = torch.get_rng_state()
    torch.randperm(9, device="cuda"), torch.poisson(x), F.dropout(x), F.rrelu(x, training=True)
    seen = {"generator is kept": torch.equal(state, torch.get_rng_state())}
    gc.disable()
    held = torch.cuda.memory_allocated()
    torch.cat([x * 2, x[x > 0].view(4, 4)]).relu_().sum().item()
    seen["bytes left over"] = torch.cuda.memory_allocated() - held
    gc.enable()
    with torch.autocast("cuda"), torch.autocast("cpu"), torch.inference_mode():
        seen["autocast"] = [str(layer(x).dtype), (x @ x).sum().item()]
    with ThreadPoolExecutor(4) as pool:
        seen["threads"] = list(pool.map(lambda n: int(sum(x * n for _ in range(50)).sum()), range(4)))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        x[0, :1].std()
        seen["warnings"] = [each.filename == __file__ for each in caught]

    class Listener(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, arguments, named=None):
            seen.setdefault("operators", []).append(str(operator))
            return operator(*arguments, **(named or {}))

    with Listener():
        x.relu()
    for wrong in lambda: x.index_select(4, x[0].long()), lambda: torch.linalg.cholesky(-x):
        try:
            wrong()
        except (IndexError, RuntimeError) as error:
            seen.setdefault("errors", []).append(type(error).__name__)
            seen.setdefault("raised in", []).append(traceback.extract_tb(error.__traceback__)[-1].filename == __file__)
    with warnings.catch_warnings(action="ignore"):
        torch.set_default_tensor_type(torch.cuda.FloatTensor)
        seen["cuda by default"] = assigned(torch.ones(4, 4) + (torch.rand(4) < 2)).sum().item()
        torch.set_default_tensor_type(torch.FloatTensor)
    return seen


def truth():
    x, half = torch.arange(8.0, device="cuda"), torch.zeros(2, 8, device="cuda")
    half[:, ::2] = unknown(2, 4)
    changed = x.clone().add_(unknown(8))
    graph, captured = torch.cuda.CUDAGraph(), x.clone()
    with torch.cuda.graph(graph):
        captured.mul_(2)
    found = {"before a replay": is_true(captured)}
    graph.replay()
    return found | {
        "after it": is_true(captured),
        "an own kernel's result": is_true(unknown(8)),
        "changed in place": is_true(changed),
        "overwritten": is_true(changed.copy_(x.flip(0))),
        "an input beside an unknown one": (x + unknown(8)).is_cuda and is_true(x),
        "the written part of a tensor": is_true(half[:, ::2] + 1),
        "its other part": is_true(half[:, 1::2] + 1),
        "a copy of a copy": is_true(unknown(8).clone().clone()),
    }


def large_model():
    """60 GB of weights, and a loop that ends by its bookkeeping."""
    weights, lengths = torch.randn(150_000, 100_000, device="cuda"), torch.tensor([3, 5], device="cuda")
    while not (lengths >= 9).all():
        scores = weights @ torch.ones(100_000, device="cuda")
        lengths += 1
    rows = torch.zeros_like(weights[:20_000])[lengths]
    return [is_true(rows), lengths.tolist(), is_true(scores), (torch.ones_like(weights[:1000]) > 0).all().item()]


def small_sum():
    return torch.arange(1e6, device="cuda").sin().abs().sum().item() > 0


def guessed_shape():
    kept = (unknown(1000) > 0).nonzero()  # a guess
    print(len(kept), "rows", file=sys.stderr)
    return torch.empty(len(kept), 1 << 30, device="cuda").shape


def printed_and_too_large():
    repr(unknown(1000))
    return torch.empty(1000, 1 << 30, device="cuda").shape


def too_long():
    positions = nn.Embedding(1024, 1 << 20, device="cuda")
    return positions(torch.arange(2048, device="cuda")).shape  # beyond the table


atexit.register(lambda: print("host MiB", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10, file=sys.stderr))
torch.manual_seed(0)
print(json.dumps({name: globals()[name]() for name in sys.argv[1:]}))

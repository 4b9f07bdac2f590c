"""What we know of each operator: which arguments it reads and writes, and how it runs on the CPU."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator

import torch

from .asserts import CHECKS
from .substitutes import SUBSTITUTES

#: They launch nothing, or only copy bytes that the guest follows by itself.
_LEFT_ALONE = re.compile(
    r"aten::(empty|resize_|set_|as_strided|view|record_stream|_reshape_alias|unfold$|is_set_to|is_pinned|_pin_memory"
    r"|_fused_sdp_choice|_efficientzerotensor|_use_cudnn|_use_miopen|_nested_view|_local_scalar_dense"
    # PyTorch gives this one a Python number as a tensor on the device, and fails when it hands that to Python.
    r"|pow\.Tensor_Tensor_out$)"
)
#: These have one kernel for all devices, which launches by itself.
_ALSO = ("aten::copy_", "aten::ldexp.Tensor", "aten::ldexp_", "aten::ldexp.out")
#: The other operators on sparse tensors only call dense ones.
_SPARSE = re.compile(
    r"aten::(add|mul|addmm|addmv|b?mm|_coalesce|index_select|sparse_mask|sparse_sampled_addmm"
    r"|_sparse_(sparse_matmul|sum_backward|(log_)?softmax(_backward_data)?))_?(\.|$)"
)
_NO_ARITHMETIC = ("c10d", "symm_mem", "quantized", "quantization")
#: These replace `self` without reading it.
_OVERWRITE = {"copy", "fill", "zero", "normal", "uniform", "random", "bernoulli", "exponential", "cauchy", "geometric", "log_normal", "_foreach_zero", "_foreach_copy"}  # fmt: skip
#: Batch normalisation writes these, although its schema does not say so.
_STATISTICS = ("running_mean", "running_var")
#: Beside the pointwise operators: if each input holds one value throughout, so does the result, whatever the sizes.
_KEEP_UNIFORM = {"copy", "fill", "zero", "where", "masked_fill", "all", "any", "amax", "amin", "aminmax", "max", "min", "mean", "flip"}  # fmt: skip
#: Their result from tensors of zeros is zeros, which is how unknown values read anyway.
_KEEP_ZERO = {"copy", "mul", "neg", "silu", "gelu", "relu", "mean", "sum", "cat", "mm", "bmm"}
#: Their kernels read a count back from the device, to size the result. It is its length along `dim`, or else 0.
_COUNTERS = {
    "nonzero",
    "_unique",
    "_unique2",
    "unique_dim",
    "unique_consecutive",
    "unique_dim_consecutive",
    "nms",
    "_coalesce",
}
#: They read only a part of their first argument.
_GATHERS = {"index_select", "gather", "index", "take", "_embedding_bag", "_embedding_bag_forward_only"}
_SORTS = {"sort", "topk", "kthvalue", "median", "mode", "isin", "randperm", "multinomial", *_COUNTERS} - {"nonzero"}
_PRODUCTS = {"mm", "bmm", "addmm", "baddbmm", "addbmm", "_addmm_activation", "_scaled_mm", "_int_mm", "_grouped_mm"}


def _is_worth_wrapping(name: str, key: str) -> bool:
    if key != "CUDA":
        return bool(_SPARSE.match(name))
    space = name.partition("::")[0]
    if space == "aten":
        return not _LEFT_ALONE.match(name)
    # An extension's kernel in Python may have effects of its own, and must not run twice.
    has_cpu_kernel = space not in _NO_ARITHMETIC and torch._C._dispatch_has_kernel_for_dispatch_key(name, "CPU")
    return bool(has_cpu_kernel) and not re.search(
        r"^(CPU|CUDA): .*(\.py:|/dev/null)", torch._C._dispatch_dump(name), re.MULTILINE
    )


def kernels_to_wrap(seen: set[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Operators' names and dispatch keys, apart from those in `seen`, to which they are added."""
    for key in ("CUDA", "SparseCUDA", "SparseCsrCUDA"):
        for name in [*torch._C._dispatch_get_registrations_for_dispatch_key(key), *_ALSO]:
            if (name, key) not in seen and _is_worth_wrapping(name, key):
                yield name, key
            seen.add((name, key))


class Operator:
    def __init__(self, full_name: str) -> None:
        space, _, rest = full_name.partition("::")
        base, _, overload = rest.partition(".")
        self.name = f"{space}::{base}"
        known = getattr(getattr(getattr(torch.ops, space), base), overload or "default")
        schema, tags = known._schema, known.tags
        # This is quicker than the usual call, and its warnings come from our module.
        self.on_cpu = functools.partial(torch._C._dispatch_call_boxed, known._handle)
        family = base.rstrip("_")

        self.parameters = [each.name for each in schema.arguments]
        self.defaults = {each.name: each.default_value for each in schema.arguments if each.has_default_value()}
        self.plain_tensors = [place for place, each in enumerate(schema.arguments) if str(each.type) == "Tensor"]
        self.written = {each.name for each in schema.arguments if each.alias_info and each.alias_info.is_write}
        if "batch_norm" in base and "backward" not in base:
            self.written.update(_STATISTICS)
        #: The places of the results that are no argument.
        self.new_results = [place for place, each in enumerate(schema.returns) if each.alias_info is None]

        self.substitute = SUBSTITUTES.get(full_name)
        self.read = {each.name for each in schema.arguments if not each.is_out}
        if family in _OVERWRITE and base != family:
            self.read.discard("self")
        if self.substitute:
            code = self.substitute.__code__
            self.taken = code.co_varnames[: code.co_argcount]
            self.read &= set(self.taken)
        self.is_random = "generator" in (self.taken if self.substitute else self.parameters)
        # A random kernel that takes no generator would draw from the CPU's own, whose state the program can see.
        draws_unasked = torch.Tag.nondeterministic_seeded in tags and not self.is_random
        has_kernel = any(
            torch._C._dispatch_has_computed_kernel_for_dispatch_key(full_name, key)
            for key in ("CPU", "SparseCPU", "SparseCsrCPU")
        )
        self.can_compute = bool(self.substitute) or (has_kernel and not draws_unasked)

        self.check = CHECKS.get(family) if space == "aten" else None
        self.keeps_uniform = not self.is_random and (torch.Tag.pointwise in tags or family in _KEEP_UNIFORM)
        self.keeps_zero = family in _KEEP_ZERO
        self.sizes_its_result = torch.Tag.dynamic_output_shape in tags or space != "aten"
        self.counts = family in _COUNTERS
        self.picks_index = family in ("argmax", "argmin")
        self.is_gather = family in _GATHERS
        self.is_product = family in _PRODUCTS
        self.is_convolution = "conv" in base and "weight" in self.parameters
        self.is_attention = "attention" in base and "key" in self.parameters
        self.is_cubic = "linalg" in base or "cholesky" in base or "cdist" in base or "rnn" in base
        #: How many times as long as an addition it takes for each byte.
        self.slowness = 80 if family in _SORTS else 12 if self.is_random else 1 if self.keeps_uniform else 3
        #: CPUs are slow at these in half precision, or lack them.
        self.wants_float = bool(self.substitute) or self.is_product or self.is_convolution

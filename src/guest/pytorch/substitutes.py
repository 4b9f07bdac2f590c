"""What stands for the operators that have no CPU kernel, or whose CPU kernel would not do.

Each takes the arguments that it needs, by their names in the schema (`from` as `from_`). It returns the operator's first results, with None
for one that only the operator's own backward pass reads.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from . import CPU

aten = torch.ops.aten
SUBSTITUTES: dict[str, Callable[..., Any]] = {}


def stands_for(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        SUBSTITUTES.update(dict.fromkeys(names, function))
        return function

    return register


_ATTENTIONS = [f"aten::_scaled_dot_product_{kind}_attention" for kind in ("flash", "efficient", "cudnn")]


def _attention_parts(query: Tensor, key: Tensor, value: Tensor, bias: Any, is_causal: bool, scale: Any) -> Any:
    """The weights; keys and values for each head of the query; and the scale."""
    scale = query.size(-1) ** -0.5 if scale is None else scale
    key, value = (each.repeat_interleave(query.size(1) // each.size(1), 1) for each in (key, value))
    scores = query @ key.mT * scale + (0 if bias is None else bias)
    if is_causal:
        scores.masked_fill_(torch.ones(scores.shape[-2:], dtype=torch.bool, device=CPU).triu(1), -torch.inf)
    return aten._safe_softmax(scores, -1), key, value, scale


@stands_for(*_ATTENTIONS)
def attention(query: Tensor, key: Tensor, value: Tensor, attn_bias: Any, is_causal: bool, scale: Any) -> Any:
    weights, _, value, _ = _attention_parts(query, key, value, attn_bias, is_causal, scale)
    return weights @ value


@stands_for(*(f"{name}_backward" for name in _ATTENTIONS))
def attention_backward(
    grad_out: Any,
    grad_out_: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_bias: Any,
    is_causal: bool,
    scale: Any,
) -> Any:
    grad, heads = grad_out_ if grad_out is None else grad_out, key.size(1)
    weights, key, value, scale = _attention_parts(query, key, value, attn_bias, is_causal, scale)
    of_weights = grad @ value.mT
    of_scores = weights * (of_weights - (weights * of_weights).sum(-1, keepdim=True))
    of_key, of_value = (each.unflatten(1, (heads, -1)).sum(2) for each in (of_scores.mT @ query, weights.mT @ grad))
    return of_scores @ key * scale, of_key * scale, of_value, of_scores


@stands_for("aten::histc")
def histogram(self: Tensor, bins: int, min: float, max: float) -> Any:
    return aten.histc(self.double(), bins, min, max)


@stands_for("aten::cudnn_convolution", "aten::_conv_depthwise2d", "aten::conv_depthwise3d")
def convolution(self: Tensor, weight: Tensor, bias: Any, stride: Any, padding: Any, dilation: Any, groups: Any) -> Any:
    return aten.convolution(self, weight, bias, stride, padding, dilation, False, [0], groups or self.size(1))


@stands_for("aten::cudnn_convolution_transpose")
def transposed_convolution(
    self: Tensor, weight: Tensor, stride: Any, padding: Any, dilation: Any, output_padding: Any, groups: int
) -> Any:
    return aten.convolution(self, weight, None, stride, padding, dilation, True, output_padding, groups)


@stands_for("aten::cudnn_batch_norm")
def batch_norm(
    input: Tensor,
    weight: Tensor,
    bias: Any,
    running_mean: Any,
    running_var: Any,
    training: bool,
    exponential_average_factor: float,
    epsilon: float,
) -> Any:
    return aten.native_batch_norm(
        input, weight, bias, running_mean, running_var, training, exponential_average_factor, epsilon
    )


@stands_for("aten::native_batch_norm", "aten::_native_batch_norm_legit")
def native_batch_norm(
    input: Tensor,
    weight: Any,
    bias: Any,
    running_mean: Any,
    running_var: Any,
    training: bool,
    momentum: float,
    eps: float,
) -> Any:
    """Outside training, only the CUDA kernel gives the statistics, which its backward pass then reads."""
    results = aten.native_batch_norm(input, weight, bias, running_mean, running_var, training, momentum, eps)
    return results if training else (results[0], running_mean, (running_var + eps).rsqrt())


@stands_for("aten::cudnn_batch_norm_backward")
def batch_norm_backward(
    grad_output: Tensor, input: Tensor, weight: Tensor, save_mean: Tensor, save_var: Tensor, epsilon: float
) -> Any:
    return aten.native_batch_norm_backward(
        grad_output, input, weight, None, None, save_mean, save_var, True, epsilon, [True] * 3
    )


@stands_for("aten::_fused_rms_norm")
def rms_norm(input: Tensor, normalized_shape: list[int], weight: Any, eps: Any) -> Any:
    mean = input.square().mean(list(range(-len(normalized_shape), 0)), keepdim=True)
    rstd = (mean + (torch.finfo(input.dtype).eps if eps is None else eps)).rsqrt()
    return input * rstd * (1 if weight is None else weight), rstd


@stands_for("aten::_fused_rms_norm_backward")
def rms_norm_backward(grad_out: Tensor, input: Tensor, normalized_shape: list[int], rstd: Tensor, weight: Any) -> Any:
    normed, scaled = input * rstd, grad_out * (1 if weight is None else weight)
    along = (scaled * normed).mean(list(range(-len(normalized_shape), 0)), keepdim=True)
    return (scaled - normed * along) * rstd, (grad_out * normed).reshape(-1, *normalized_shape).sum(0)


@stands_for("aten::_softmax")
def softmax(self: Tensor, dim: int) -> Any:
    return self.softmax(dim)


@stands_for("aten::_log_softmax")
def log_softmax(self: Tensor, dim: int) -> Any:
    return self.log_softmax(dim)


@stands_for("aten::_softmax_backward_data")
def softmax_backward(grad_output: Tensor, output: Tensor, dim: int) -> Any:
    return aten._softmax_backward_data(grad_output, output, dim, output.dtype)


@stands_for("aten::_log_softmax_backward_data")
def log_softmax_backward(grad_output: Tensor, output: Tensor, dim: int) -> Any:
    return aten._log_softmax_backward_data(grad_output, output, dim, output.dtype)


@stands_for("aten::_cudnn_ctc_loss", "aten::_cudnn_ctc_loss.Tensor")
def ctc_loss(log_probs: Tensor, targets: Tensor, input_lengths: Any, target_lengths: Any, blank: int) -> Any:
    given = (log_probs, targets, input_lengths, target_lengths)
    loss, alpha = aten._ctc_loss(*given, blank)
    return loss, aten._ctc_loss_backward(torch.ones_like(loss), *given, loss, alpha, blank)


@stands_for("aten::cudnn_grid_sampler")
def grid_sampler(self: Tensor, grid: Tensor) -> Any:
    return aten.grid_sampler_2d(self, grid, 0, 0, True)


@stands_for("aten::cudnn_grid_sampler_backward")
def grid_sampler_backward(self: Tensor, grid: Tensor, grad_output: Tensor) -> Any:
    return aten.grid_sampler_2d_backward(grad_output, self, grid, 0, 0, True, [True, True])


@stands_for("aten::_thnn_fused_lstm_cell")
def lstm_cell(input_gates: Tensor, hidden_gates: Tensor, cx: Tensor, input_bias: Any, hidden_bias: Any) -> Any:
    i, f, g, o = (input_gates + hidden_gates + (0 if input_bias is None else input_bias + hidden_bias)).chunk(4, 1)
    i, f, g, o = i.sigmoid(), f.sigmoid(), g.tanh(), o.sigmoid()
    cy = f * cx + i * g
    return o * cy.tanh(), cy, torch.cat([i, f, g, o], 1)


@stands_for("aten::_thnn_fused_lstm_cell_backward_impl")
def lstm_cell_backward(grad_hy: Any, grad_cy: Any, cx: Tensor, cy: Tensor, workspace: Tensor) -> Any:
    i, f, g, o = workspace.chunk(4, 1)
    of_h = 0 if grad_hy is None else grad_hy
    of_c = of_h * o * (1 - cy.tanh().square()) + (0 if grad_cy is None else grad_cy)
    parts = [of_c * g * i * (1 - i), of_c * cx * f * (1 - f), of_c * i * (1 - g * g), of_h * cy.tanh() * o * (1 - o)]
    of_gates = torch.cat(parts, 1)
    return of_gates, of_c * f, of_gates.sum(0)


@stands_for("aten::_thnn_fused_gru_cell")
def gru_cell(input_gates: Tensor, hidden_gates: Tensor, hx: Tensor, input_bias: Any, hidden_bias: Any) -> Any:
    ir, iz, new = (input_gates + (0 if input_bias is None else input_bias)).chunk(3, 1)
    hr, hz, old = (hidden_gates + (0 if hidden_bias is None else hidden_bias)).chunk(3, 1)
    r, z = (ir + hr).sigmoid(), (iz + hz).sigmoid()
    n = (new + r * old).tanh()
    return torch.lerp(n, hx, z), torch.cat([r, z, n, hx, old], 1)


@stands_for("aten::_thnn_fused_gru_cell_backward")
def gru_cell_backward(grad_hy: Tensor, workspace: Tensor) -> Any:
    r, z, n, hx, old = workspace.chunk(5, 1)
    of_z, of_n = grad_hy * (hx - n) * z * (1 - z), grad_hy * (1 - z) * (1 - n * n)
    of_r = of_n * old * r * (1 - r)
    of_input, of_hidden = torch.cat([of_r, of_z, of_n], 1), torch.cat([of_r, of_z, of_n * r], 1)
    return of_input, of_hidden, grad_hy * z, of_input.sum(0), of_hidden.sum(0)


@stands_for("aten::_cudnn_rnn")
def rnn(
    input: Tensor,
    weight: list[Tensor],
    weight_stride0: int,
    hx: Tensor,
    cx: Any,
    mode: int,
    num_layers: int,
    batch_first: bool,
    bidirectional: bool,
    batch_sizes: list[int],
) -> Any:
    layer = (aten.rnn_relu, aten.rnn_tanh, aten.lstm, aten.gru)[mode]  # as cudnnRNNMode_t numbers them
    rest = ([hx, cx] if layer is aten.lstm else hx, weight, weight_stride0 >= 4, num_layers, 0.0, False, bidirectional)
    return (
        layer.data(input, torch.tensor(batch_sizes, device=CPU), *rest)
        if batch_sizes
        else layer.input(input, *rest, batch_first)
    )


@stands_for("aten::_cudnn_rnn_backward")
def rnn_backward(
    input: Tensor,
    weight: list[Tensor],
    weight_stride0: int,
    hx: Tensor,
    cx: Any,
    mode: int,
    num_layers: int,
    batch_first: bool,
    bidirectional: bool,
    batch_sizes: list[int],
    grad_output: Any,
    grad_hy: Any,
    grad_cy: Any,
) -> Any:
    """The forward pass runs again, under an autograd that the program's hooks do not reach."""
    with_autograd = torch._C._SetExcludeDispatchKeyGuard(torch._C.DispatchKey.AutogradFunctionality, False)
    with with_autograd, torch.enable_grad(), torch.autograd.graph.saved_tensors_hooks(Tensor.detach, Tensor.detach):
        sources = [
            each.requires_grad_() for each in (input, hx, torch.zeros(0, device=CPU) if cx is None else cx, *weight)
        ]
        results = rnn(input, weight, weight_stride0, hx, cx, mode, num_layers, batch_first, bidirectional, batch_sizes)
        pairs = zip(results, (grad_output, grad_hy, grad_cy))
        total = sum((result * grad).sum() for result, grad in pairs if grad is not None)
        grads = torch.autograd.grad(total, sources, allow_unused=True)
    return (*grads[:3], grads[3:])


@stands_for("aten::mm.dtype", "aten::bmm.dtype")
def product(self: Tensor, mat2: Tensor) -> Any:
    return self @ mat2


@stands_for("aten::_scaled_mm")
def scaled_product(self: Tensor, mat2: Tensor, scale_a: Tensor, scale_b: Tensor, bias: Any) -> Any:
    return (self * scale_a) @ (mat2 * scale_b) + (0 if bias is None else bias)

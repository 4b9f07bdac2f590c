"""Each rank makes one launch that fails, and goes on to add up the ranks' numbers."""

import torch
import torch.distributed as ranks
from torch.nn.attention import SDPBackend, sdpa_kernel

ranks.init_process_group("gloo")
many = torch.ones(70_000, 1, 8, 8, device="cuda", dtype=torch.float16)
try:
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
        torch.nn.functional.scaled_dot_product_attention(many, many, many)  # fails
except RuntimeError as error:
    print("refused:", str(error).splitlines()[0])
total = torch.tensor(ranks.get_rank() + 1, device="cuda")
ranks.all_reduce(total)
print(f"total {total.item()}\n", end="")
ranks.destroy_process_group()

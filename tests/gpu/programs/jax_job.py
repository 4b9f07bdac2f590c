"""A matrix product and a reduction across warps, both of which use shared memory."""

import jax
import jax.numpy as jnp

ones = jnp.ones((512, 512))
print("platform", jax.default_backend())
print("total", round(float(jax.jit(lambda matrix: (matrix @ matrix).sum())(ones))))

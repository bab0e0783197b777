"""with_jax.py PACK PLATFORM: JAX's immutable arrays, and its bfloat16 for NumPy."""

import sys
import unittest

import jax
import jax.numpy as jnp
import numpy as np

import devbin

raises = unittest.TestCase().assertRaisesRegex
saxpy, platform = devbin.Pack(sys.argv[1]).kernel("saxpy"), sys.argv[2]
device = devbin.Device("host" if platform == "cpu" else "cuda:0")

with jax.default_device(jax.devices(platform)[0]):
    x, y = jnp.arange(64.0) + 1, jnp.zeros(64) + 1
    saxpy(2.0, x, y, 64, grid=1, block=64)
    device.wait()
    assert (y == 2 * x + 1).all()
    for wrong in (x.astype(jnp.bfloat16), np.zeros(64, jnp.bfloat16)):
        with raises(TypeError, "array of bfloat16; convert it to float32"):
            saxpy(2.0, wrong, None, 0, grid=1, block=64)

"""round_trip.py PACK DEVICE: NumPy data goes to the device and comes back."""

import sys
import unittest

import numpy as np

import devbin

raises = unittest.TestCase().assertRaisesRegex
pack, device = devbin.Pack(sys.argv[1]), devbin.Device(sys.argv[2])
module, stream = device.load(pack), device.stream()
values = np.arange(100, dtype=np.float32)
x, y = device.upload(values), device.alloc(values.nbytes)
y.copy_from(np.ones_like(values))

module.kernel("saxpy")(2.0, x, y, 100, grid=2, block=64)
device.wait()
pack.kernel("saxpy")(1.0, x, y, 100, grid=2, block=64, stream=stream)
assert (y.copy_to(np.empty_like(values)) == 3 * values + 1).all()
stream.wait()

counter = module.variable("counter")
assert counter.copy_to(np.empty(1, np.int32))[0] == 7
if device.name != "host":
    with raises(ValueError, f"is on host, but the kernel runs on {device.name}"):
        pack.kernel("saxpy")(1.0, values, y, 100, grid=2, block=64)
    with raises(ValueError, "the stream is on host"):
        module.kernel("count")(grid=1, block=1, stream=devbin.Device("host").stream())

# Nothing waits for these launches: one has only temporary objects, and the other meets the exit.
devbin.Pack(sys.argv[1]).kernel("saxpy")(1.0, x, device.upload(values), 100, grid=2, block=64)
module.kernel("saxpy")(2.0, x, y, 100, grid=2, block=64, stream=stream)

"""with_cupy.py PACK: CuPy's arrays and its current stream."""

import sys

import cupy
import numpy as np

import devbin

saxpy, values = devbin.Pack(sys.argv[1]).kernel("saxpy"), np.arange(64, dtype=np.float32)
x, y = cupy.asarray(values), cupy.asarray(values)
saxpy(2.0, x, y, 64, grid=1, block=64)
assert (y.get() == 3 * values).all()

# A graph holds only the launches on the stream that it captures.
with cupy.cuda.Stream(non_blocking=True) as stream:
    stream.begin_capture()
    saxpy(1.0, x, y, 64, grid=1, block=64)
    graph = stream.end_capture()
    graph.launch()
    graph.launch()
    assert (y.get() == 5 * values).all()

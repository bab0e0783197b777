"""Runs PyTorch on the GPU, and prints what it computed and how long that took, as JSON."""

import hashlib
import json
import os
import sys
import time
from pathlib import Path

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"  # Makes its results reproducible.
start = time.perf_counter()
import torch  # noqa: E402
import torch.nn.functional as F  # noqa: E402

report = {"import": time.perf_counter() - start}


def operators():
    matrix, image = torch.randn(256, 256).cuda(), torch.randn(2, 3, 32, 32).cuda()
    query = torch.randn(2, 4, 128, 64).cuda()
    yield from (matrix.sort()[0], matrix.cumsum(1), matrix.softmax(1), matrix.topk(5)[0])
    yield from (F.layer_norm(matrix, (256,)), F.gelu(matrix), matrix.sum(0), matrix[matrix > 0])
    yield F.max_pool2d(F.conv2d(image, torch.randn(8, 3, 3, 3).cuda()), 2)
    yield from (torch.cat([matrix] * 3).median(), (matrix * 9).long().unique())
    yield from (F.scaled_dot_product_attention(*[each] * 3) for each in (query, query.half()))
    yield from (F.interpolate(image, scale_factor=2, mode="bilinear"), matrix.histc(10, -9, 9))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        first_used_in_a_capture = matrix.flip(0).atan().triu()
    graph.replay()
    yield first_used_in_a_capture


def training():
    torch.use_deterministic_algorithms(True)
    model = torch.nn.TransformerEncoderLayer(64, 4, 128, batch_first=True).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    inputs, targets = torch.randn(2, 16, 32, 64).cuda()
    for _ in range(20):
        optimizer.zero_grad()
        loss = F.mse_loss(model(inputs), targets)
        loss.backward()
        optimizer.step()
        yield loss.detach()


def vision():
    from torchvision import ops

    corners = torch.rand(50, 2).cuda() * 16
    boxes, image = torch.cat([corners, corners + 9], 1), torch.randn(1, 4, 32, 32).cuda()
    yield ops.nms(boxes, torch.rand(50).cuda(), 0.3)
    yield from (pool(image, [boxes], 2) for pool in (ops.roi_align, ops.roi_pool, ops.ps_roi_align))
    offsets, weights = torch.randn(1, 18, 30, 30).cuda(), torch.randn(2, 4, 3, 3).cuda()
    yield ops.deform_conv2d(image, offsets, weights)


def seconds_for_each_launch():
    value, times = torch.zeros(1).cuda(), []
    for _ in range(200):
        torch.cuda.synchronize()
        begin = time.perf_counter()
        for _ in range(200):
            value.add_(1)
        times.append((time.perf_counter() - begin) / 200)
    return sorted(times)[len(times) // 2]


torch.manual_seed(0)
for name in sys.argv[1:]:
    if name == "launch":
        report[name] = seconds_for_each_launch()
        continue
    results = [result.cpu().numpy().tobytes() for result in globals()[name]()]
    report[name] = [hashlib.sha256(result).hexdigest() for result in results]
    report[f"after {name}"] = time.perf_counter() - start
mappings = Path("/proc/self/maps").read_text().splitlines()
report["libraries"] = sorted({line.split(None, 5)[-1] for line in mappings if ".so" in line})
print(json.dumps(report))

"""Copies of the installed PyTorch, for the tests and the benchmark that need a GPU."""

import importlib.util
import json
import shutil
import sys
from pathlib import Path

from harness import devbin, run


def installed_torch() -> Path | None:
    spec = importlib.util.find_spec("torch")
    return Path(spec.origin).parent if spec and spec.origin else None


def copy_torch(site: Path, *shrink_flags: str) -> Path:
    """With flags, its libtorch_cuda.so is shrunk. Returns `site`, which goes on the module path."""
    torch = installed_torch()
    assert torch
    shutil.copytree(torch, site / "torch")
    (site / "nvidia").symlink_to(torch.parent / "nvidia")
    if shrink_flags:
        library = torch / "lib" / "libtorch_cuda.so"
        devbin("shrink", library, "-o", site / "torch" / "lib", *shrink_flags, timeout=None)
    return site


def run_workload(site: Path | None, *parts: str) -> dict:
    script = Path(__file__).with_name("torch_workload.py")
    result = run(sys.executable, script, *parts, env={"PYTHONPATH": site} if site else {})
    assert "devbin" not in result.stderr, result.stderr
    report = json.loads(result.stdout)
    assert not site or any(path.startswith(str(site)) for path in report["libraries"])
    return report

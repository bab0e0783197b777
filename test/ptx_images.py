"""Small, valid PTX images in any number, for tests that need no compiler."""

import random
from pathlib import Path

SMS = [75, 80, 86, 90]


def ptx_text(sm=75, kernels=None, comment="", version="7.8"):
    """`kernels` gives each kernel's parameter types: {"k": ["u64", "f32"]}."""
    lines = [f".version {version}", f".target sm_{sm}", ".address_size 64"]
    for name, types in (kernels or {"k": ["u64"]}).items():
        params = ", ".join(f".param .{kind} p{i}" for i, kind in enumerate(types))
        lines += [f".visible .entry {name}({params})", "{", "  ret;", "}"]
    return "\n".join([*lines, f"// {comment}", ""])


def write_ptx(path: Path, **details) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(ptx_text(**details))
    return path


def write_ptx_modules(directory: Path, modules: int, targets: int, size: int = 4000) -> Path:
    """Modules m0, m1, ..., with similar images. Returns an argument file for `devbin pack`."""
    arguments = []
    for module in range(modules):
        comment = random.Random(module).randbytes(size // 2).hex()
        for sm in SMS[:targets]:
            image = write_ptx(directory / f"m{module}_{sm}.ptx", sm=sm, comment=comment)
            arguments.append(f'"m{module}={image}"\n')
    (directory / "arguments").write_text("".join(arguments))
    return directory / "arguments"

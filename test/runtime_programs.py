"""Links a C program or library with the runtime, as a build without CMake would."""

from pathlib import Path

from harness import BUILD_DIR, SOURCE_DIR, run


def link_with_runtime(output: Path, *arguments, compiler=("cc",)) -> Path:
    output.parent.mkdir(parents=True, exist_ok=True)
    runtime = BUILD_DIR / "runtime" / "libdevbin.a"
    include = f"-I{SOURCE_DIR / 'runtime' / 'include'}"
    run(*compiler, include, *arguments, runtime, "-lzstd", "-lxxhash", "-lstdc++", "-o", output)
    return output

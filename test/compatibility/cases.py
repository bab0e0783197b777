"""The commands behind project/golden. They run in the project's directory, which is `{here}`."""

import shlex

BUILDS = {
    "amd": """k.c --targets 'gfx90a:xnack+ exact:gfx1030' --excludes gfx90a:sramecc- -I include
        -D STAGES=1 -DPLAIN -D 'TEXT="a b"' -D STAGES=2 -D ROOT=/opt/data
        --compile-option=-ffast-math --compile-option=-include
        --compile-option={here}/extra/forced.h --compile-option=-I{here}/extra
        --link-option=--build-id=none --link-option=-L{here}/extra
        --cuda-option=--use_fast_math --hip-option=-DUNUSED --ptxas-option=-O2
        --code-object-version 5 --attribute kind=amd --attribute stages=2 --emit fatbin
        --for gfx90a --code-object-version 4 -D STAGES=4 --attribute stages=4
        --for exact:gfx1030 --wave-size 64 --source second.c""",
    "variants": """k.c --targets 'gfx110X-all sm_80 compute_80' --excludes 'gfx1103 sm_89'
        -I include --wave-size 32 --ptxas-option=-maxrregcount=64 --link-option=--build-id=none
        --attribute tile=1
        --variant small
        --variant large -D TILE=128 -I extra --attribute tile=128
        --for sm_80 -D TILE=64 -I extra --compile-option=-ffast-math""",
    # CUDA 13 calls sm_101 sm_110, which the manifest records as a substitution.
    "cuda": """caller.cu callee.cu --targets 'sm_75 sm_90 sm_101' --supports 'sm_90a sm_101'
        --relocatable --compile-option=-DCOMMON --cuda-option=--use_fast_math
        --cuda-option=--pre-include={here}/extra/forced.h --ptxas-option=-O2 --link-option=-w
        --hip-option=-DUNUSED --wave-size 32 --code-object-version 5 --emit fatbin""",
    "hip": """k.hip --targets exact:gfx942 --relocatable --hip-option=-nogpulib
        --hip-option=-nogpuinc --hip-option=-DFOR_HIP --cuda-option=-DUNUSED""",
    "produced": """k.ptx --targets compute_80 -D TILE=8 --compile-option=-O1 --producer
        'sh "{here}/produce.sh" {output} {sources} {target} "a b" {definitions} {options}'""",
}
CMAKE_MODULE = "generated"  # Only in project/CMakeLists.txt.
MODULES = [*BUILDS, CMAKE_MODULE]

PACKS = {
    "plain": """amd=golden/amd/amdgcn-amd-amdhsa--gfx90a_xnack+.so cuda=golden/cuda
        produced=golden/produced --compress none
        --attribute cuda:origin=test --excludes produced=sm_86""",
    "split": "variants=golden/variants --compress none --side-files --side-file-dir ../share",
    "mixed": """amd=golden/amd hip=golden/hip bundle=golden/amd/amdgcn-amd-amdhsa.hipfb
        cuda@fat=golden/cuda/nvptx64-nvidia-cuda.fatbin --compress best""",
}


def build_arguments(name, project, output):
    arguments = [word.replace("{here}", str(project)) for word in shlex.split(BUILDS[name])]
    return ["build", "-o", output, "--work-dir", project.parent / "work", *arguments]


def pack_arguments(name, directory):
    return ["pack", *shlex.split(PACKS[name]), "-o", directory / f"{name}.dbpack"]

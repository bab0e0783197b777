"""Writes recorded.npz: the results of nvcc's build of each case, on a real NVIDIA GPU.

After a build of the tests, run `PYTHONPATH=test python -m cuda_corpus.record`.
"""

import tempfile
from pathlib import Path

import numpy as np

from cuda_corpus.cases import CASES, FILES
from cuda_corpus.launching import GPU_TARGETS, RECORDED, build, check, launch


def main():
    recorded = {}
    with tempfile.TemporaryDirectory() as directory:
        packs = {file: build(file, Path(directory), "--targets", GPU_TARGETS) for file in FILES}
        for case in CASES:
            outputs = launch(case, packs[case.file], "cuda:0")
            check(case, outputs)
            recorded |= outputs
    np.savez_compressed(RECORDED, **recorded)
    print(f"wrote {len(recorded)} outputs of {len(CASES)} cases to {RECORDED}")


if __name__ == "__main__":
    main()

import re
import sys
from pathlib import Path

import pytest

from fuzz.seeds import SEEDS
from harness import run


@pytest.mark.opt_in
def test_a_short_run_of_every_fuzzer_finds_nothing():
    report = run(sys.executable, Path(__file__).with_name("run.py"), "--seconds=5").stdout
    assert sorted(re.findall(r"^(\w+): [\d,]+ runs, .* no finding$", report, re.M)) == list(SEEDS)

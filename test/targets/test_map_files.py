"""Users' own rows in the target map."""

import pytest

from harness import devbin

# As the first release reads it. Every later one must too.
VERSION_1 = """\
format_version = 1

[amdgpu.gfx1199]
generic = "gfx11-generic"
families = ["gfx119X-all",]

[amdgpu.gfx1400]
elf_mach = 0xf0
features = ["xnack"]
wave_sizes = [32]
legacy = false
products = ["Invented"]

[nvidia.sm_130]
ptx = "9.5"
ptx_a = "9.5"
ptx_f = "9.5"
first_cuda = "14.0"
standalone = false
same_as = "sm_121"
groups = ["Invented"]
ptx_groups = ["Invented"]

[nvidia."ptx_9.5"]
first_cuda = "14.0"

[ascend.Ascend990X1]
groups = ["ascend-a9"]
"""


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("amdgpu.gfx", "AMDGPU.GFX").replace("gfx11-", "GFX11-").encode(),
    ],
)
def test_rows_add_targets_and_selectors(tmp_path, save):
    path = tmp_path / "neue GPUs ü.toml"
    path.write_bytes(save(VERSION_1))
    typed = "gfx119X-all exact:gfx119X-all gfx1400:xnack+ invented 13.0a ascend-a9"
    expected = "gfx11-generic gfx1199 gfx1400:xnack+ sm_130 compute_130 sm_130a Ascend990X1"
    assert devbin("targets", "--map", path, typed).stdout.split() == expected.split()
    assert (
        devbin("targets", typed, env={"DEVBIN_TARGET_MAP": path}).stdout.split() == expected.split()
    )


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ('[amdgpu.gfx1199]\n\ngenric = "gfx11-generic"', 3, "closest is 'generic'"),
        ('[amdgpu.gfx1199]\ngeneric = "gfx99-generic"', 2, "no generic 'gfx99-generic'"),
        ('[amdgpu.gfx1199]\nfamilies = "gfx119X-all"', 2, "must be a list"),
        ('[amdgpu.gfx1199]\nfamilies = ["my gpus"]', 2, "cannot be a selector"),
        ('[amdgpu.gfx1199]\nfamilies = ["Host"]', 2, "a reserved selector"),
        ("[amdgpu.gfx1199]\nelf_mach = 0x41", 2, "already used by gfx1100"),
        ("[amdgpu.gfx1199]\nwave_sizes = [16]", 2, "32 or 64"),
        ("\n[amd.gfx1199]", 2, "unknown vendor 'amd'"),
        ('[amdgpu."../x"]', 1, "named like gfx1199"),
        ('[gfx1199]\ngeneric = "gfx11-generic"', 2, "outside a row"),
        ("[nvidia.sm_130]", 1, "minimum PTX ISA"),
        ("[nvidia.sm_130]\nptx = 9.5", 2, "a version in quotes"),
        ("[amdgpu.gfx1199]\ngeneric = gfx11-generic", 2, "TOML"),
        ("format_version = 2", 1, "update devbin"),
    ],
)
def test_a_faulty_map_gets_its_file_line_and_cause(tmp_path, text, line, cause):
    path = tmp_path / "map.toml"
    path.write_text(text)
    message = devbin("targets", "--map", path, status=4).stderr
    assert f"{path}:{line}: " in message
    assert cause in message

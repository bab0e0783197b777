"""What people type as targets."""

import json

import pytest

from harness import devbin


def expand(*selectors):
    return devbin("targets", *selectors).stdout.split()


@pytest.mark.parametrize(
    ("typed", "targets"),
    [
        ("7.5 8.6+PTX;9.0a,12.0f", "sm_75 sm_86 compute_86 sm_90a sm_120f"),
        ("90 90a-real 80-virtual", "sm_90 compute_90 sm_90a compute_80"),
        ("Hopper ampere", "sm_90 compute_90 sm_80 sm_86 compute_86"),
        ("Blackwell", "sm_100 sm_103 sm_120 sm_121 compute_121"),
        ("Common", "sm_50 sm_80 sm_86 sm_89 sm_90 sm_90a sm_100 sm_100a sm_120 sm_120a"),
        ("Hopper+PTX Ampere+PTX", "sm_90 compute_90 sm_80 compute_80 sm_86 compute_86"),
        ("Ampere+Tegra+PTX", "sm_87 compute_87"),
        ("Kepler Kepler+Tesla", "sm_35 compute_35 sm_37"),
        ("amdgcn-amd-amdhsa--gfx942:xnack- gfx1250-strict", "gfx942:xnack- gfx1250-strict"),
        ("all-major", "sm_75 sm_80 sm_90 sm_100 sm_110 sm_120 compute_120"),
        ("gfx1100 gfx942 gfx90a gfx1170", "gfx11-generic gfx9-4-generic gfx90a gfx11-7-generic"),
        ("exact:gfx942 EXACT:gfx120x-ALL", "gfx942 gfx1200 gfx1201"),
        ("dcgpu-all", "gfx908 gfx90a gfx9-4-generic gfx12-5-generic"),
        ("gfx942:xnack+:sramecc-", "gfx942:sramecc-:xnack+"),
        ("SM_90\r\nhost,\tsm_90;;gfx1101 gfx11-generic", "sm_90 host gfx11-generic"),
        ("ascend910b", "Ascend910B"),
        ("ascend-a2", " ".join(f"Ascend910B{n}" for n in ["1", "2", "2C", "3", "4", "4-1"])),
    ],
)
def test_selectors_expand_in_order_of_first_mention(typed, targets):
    assert expand(typed) == targets.split()


def test_all_is_both_gpu_vendors_and_never_the_host():
    assert expand("all") == expand("amdgpu-all", "nvidia-all")
    assert {"gfx11-generic", "gfx90a", "sm_50", "sm_121"} <= set(expand("all"))
    assert not {"host", "gfx600", "gfx1250-strict", "sm_35", "sm_101"} & set(expand("all"))


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("gfx924", "unknown target 'gfx924'; closest is 'gfx942'"),
        ("exact:gfx924", "closest is 'exact:gfx942'"),
        ("sm90", "closest is 'sm_90'"),
        ("9.0q", "unknown target '9.0q'"),
        ("sm_99", "unknown target 'sm_99'"),
        ("exact:", "unknown target 'exact:'"),
        ("gfx942+PTX", "unknown target 'gfx942+PTX'"),
        ("8.0a", "sm_80 has no 'a' form"),
        ("gfx90a::xnack+", "'gfx90a::xnack+' is not a target ID"),
        ("gfx90a:xnack", "with + or -"),
        ("gfx90a:xnack+:xnack-", "at most once each"),
        ("gfx1100:xnack+", "gfx1100 does not support xnack"),
        ("[a,b]", "unknown target '[a'"),
    ],
)
def test_a_wrong_selector_is_named_and_nothing_is_printed(typed, message):
    result = devbin("targets", "sm_80", typed, status=2)
    assert message in result.stderr
    assert result.stdout == ""


def test_json_gives_the_file_name_and_the_devices():
    cubin, code_object = json.loads(devbin("targets", "--json", "sm_86 gfx90a:xnack+").stdout)[
        "targets"
    ]
    assert (cubin["file"], cubin["devices"]) == (
        "nvptx64-nvidia-cuda--sm_86.cubin",
        ["sm_86", "sm_87", "sm_89"],
    )
    assert code_object["file"] == "amdgcn-amd-amdhsa--gfx90a_xnack+.so"


@pytest.mark.parametrize(
    "saved", [b"sm_80 'sm_90 host'", b'\xef\xbb\xbfsm_80\r\n\r\n"sm_90"\r\nho\\st\r\n']
)
def test_an_argument_file_reads_as_people_save_it(tmp_path, saved):
    (tmp_path / "wörter 1").write_bytes(saved)
    assert expand(f"@{tmp_path / 'wörter 1'}") == ["sm_80", "sm_90", "host"]


@pytest.mark.parametrize(
    ("saved", "message"),
    [("sm_80".encode("utf-16"), "save it as UTF-8"), (b"'sm_80", "never closed")],
)
def test_an_unreadable_argument_file_names_the_cause(tmp_path, saved, message):
    (tmp_path / "args").write_bytes(saved)
    assert message in devbin("targets", f"@{tmp_path / 'args'}", status=4).stderr


def test_a_misspelt_command_gets_the_nearest():
    assert "closest is 'inspect'" in devbin("inspcet", status=2).stderr

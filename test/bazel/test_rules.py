"""The Bazel rules, case by case. Each test has a package of its own in one workspace."""

import json
import shutil

import pytest

from adoption.consumers import cmake_build
from bazel.workspace import HERE, open_workspace
from cmake_functions.project import HERE as CMAKE_TESTS
from cmake_functions.project import kernel
from harness import SOURCE_DIR, devbin, run
from triton_kernels.test_triton import HELPER, KERNELS, python_of

pytestmark = pytest.mark.opt_in

LOAD = (
    'load("@devbin//:defs.bzl", "devbin_for", "devbin_kernels", "devbin_module", '
    '"devbin_toolchain", "devbin_variant")\n'
)
APP = 'cc_binary(name = "app", srcs = ["main.c"], deps = [":kernels"])\n'
TOOLCHAIN = 'toolchain(name = "own", toolchain = "t", toolchain_type = "@devbin//:toolchain_type")'
OWN_CLANG = (
    'devbin_toolchain(name = "t", files = ["clang"], flags = ["--tool=clang=$(execpath clang)"])\n'
    + TOOLCHAIN
)
PREBUILT = "--@devbin//:mode=prebuilt"
UNSANDBOXED = "--spawn_strategy=local"


class Package:
    def __init__(self, workspace, name):
        self.workspace, self.name, self.root = workspace, name, workspace.root / name
        self.write("k.c", kernel(42))
        self.write("main.c", (CMAKE_TESTS / "main.c").read_text())

    def write(self, name, text):
        self.workspace.write(f"{self.name}/{name}", text)

    def define(self, attributes, more=""):
        self.write("BUILD", f'{LOAD}{APP}devbin_kernels(name = "kernels", {attributes})\n{more}')

    def build(self, *options, target="kernels", **keywords):
        return self.workspace.build(f"//{self.name}:{target}", *options, **keywords)

    def run(self, target, *arguments):
        return self.workspace.bazel("run", f"//{self.name}:{target}", *arguments).stdout.split()

    def answer(self, *options):
        return int(*self.run("app", *options, "--", "kernels"))

    def targets(self):
        return self.workspace.targets(f"{self.name}/kernels.dbpack")

    def compiled(self):
        return sorted(self.workspace.image_actions())


@pytest.fixture(scope="module")
def workspace(tmp_path_factory, prefix):
    with open_workspace(tmp_path_factory.mktemp("bazel"), prefix) as opened:
        yield opened


@pytest.fixture
def package(workspace, tmp_path):
    return Package(workspace, tmp_path.name)


def test_an_edit_to_a_section_or_the_targets_rebuilds_only_those_images(package):
    section = 'sections = [devbin_for(["sm_90"], definitions = ["N=1"])]'
    package.define(f'srcs = ["k.c"], targets = ["gfx90a", "sm_90"], {section}')
    package.build()
    package.workspace.replace(f"{package.name}/BUILD", "N=1", "N=2")
    package.build()
    assert package.compiled() == ["sm_90"]
    package.workspace.replace(f"{package.name}/BUILD", '["gfx90a",', '["compute_90", "gfx90a",')
    package.build()
    assert package.compiled() == ["compute_90"]


def test_the_tool_decides_the_targets_that_the_table_does_not_list(package):
    package.define('srcs = ["k.c"], supports = ["sm_90a", "gfx90a", "exact:gfx942"]')
    log = package.build("--@devbin//:targets=9.0,GFX90A:xnack+;exact:gfx942,sm_80")
    assert package.targets() == ["gfx90a:xnack+", "gfx942", "sm_90a"]
    assert "sm_80" in log


def test_a_map_file_adds_a_target(package):
    package.write("map.toml", '[amdgpu.gfx90a]\nfamilies = ["mine-all"]\n')
    package.define('srcs = ["k.c"], targets = ["mine-all"]', 'exports_files(["map.toml"])')
    assert "unknown target 'mine-all'" in package.build(status=1)
    package.build(f"--@devbin//:target_map=//{package.name}:map.toml")
    assert package.targets() == ["gfx90a"]


def test_modules_select_and_text_that_a_shell_would_change(package):
    package.write("text.c", kernel("sizeof(TEXT)"))
    text = "\"é $(x) `y` '$HOME' ; @z\""
    definitions = (
        f'select({{"//conditions:default": [{json.dumps(f"TEXT={text}", ensure_ascii=False)}]}})'
    )
    package.define(
        'modules = [":one", ":two"], embed_method = "array"',
        'devbin_module(name = "one", srcs = ["k.c"], targets = ["host"])\n'
        'devbin_module(name = "two", srcs = ["text.c"], targets = ["host"], sections = '
        f'[devbin_for(["host"], definitions = {definitions})])',
    )
    assert package.run("app", "--", "one", "two") == ["42", str(len(text.encode()) - 1)]


def test_a_section_s_include_directory_comes_before_the_repository_root(package):
    package.write("k.c", kernel("N", f"{package.name}/n.h"))
    package.write("n.h", "#define N 1\n")
    package.write(f"own/{package.name}/n.h", "#define N 2\n")
    common = 'srcs = ["k.c"], hdrs = glob(["**/*.h"]), targets = ["host"]'
    package.define(common)
    assert package.answer() == 1
    package.define(f'{common}, sections = [devbin_for(["host"], include_directories = ["own"])]')
    assert package.answer() == 2


@pytest.mark.parametrize("mode", ["source", "prebuilt"])
def test_an_undeclared_header_is_an_error_without_a_sandbox(package, mode):
    package.write("k.c", kernel("N", "n.h"))
    package.write("n.h", "#define N 1\n")
    devbin("build", "k.c", "--targets=gfx90a", "-o", "images", cwd=package.root)
    package.define(
        f'srcs = ["k.c"], targets = ["gfx90a"], prebuilt_dir = "images", mode = "{mode}"'
    )
    assert "n.h' is an input that Bazel does not know of" in package.build(UNSANDBOXED, status=1)
    assert "n.h" in package.build(status=1)
    package.workspace.replace(f"{package.name}/BUILD", "mode =", 'hdrs = ["n.h"], mode =')
    package.build(UNSANDBOXED)


@pytest.mark.parametrize("strategy", ["sandboxed", "local"])
def test_prebuilt_images_follow_generated_files_in_any_configuration(package, strategy):
    package.write("k.in", kernel("N", "n.h"))
    package.define(
        'srcs = ["made.c"], hdrs = ["gen/n.h"], include_directories = ["gen"], '
        'targets = ["gfx90a", "sm_80"], prebuilt_dir = "images"',
        'genrule(name = "c", srcs = ["k.in"], outs = ["made.c"], cmd = "cp $< $@")\n'
        'genrule(name = "h", outs = ["gen/n.h"], cmd = "echo \'#define N 1\' > $@")',
    )
    options = [f"--spawn_strategy={strategy}", PREBUILT]
    package.run("kernels.update_prebuilt", *options)
    assert "bazel-out" not in (package.root / "images/manifest.json").read_text()
    package.build(*options, "-c", "opt", target="kernels.dbpack")
    package.workspace.replace(f"{package.name}/BUILD", "N 1", "N 2")
    assert "n.h changed" in package.build(*options, status=1)
    assert "gfx90a, sm_80: from source (the prebuilt image is stale" in package.build()

    package.workspace.replace(f"{package.name}/BUILD", ', "sm_80"', "")
    package.run("kernels.update_prebuilt", *options)
    assert len(list((package.root / "images").iterdir())) == 2


def test_cmake_accepts_the_directory_that_bazel_updates(workspace, prefix, tmp_path):
    workspace.bazel("run", "//kernels:kernels.update_prebuilt", UNSANDBOXED)
    moved = shutil.copytree(workspace.root, tmp_path / "moved", symlinks=True)
    options = [f"-Ddevbin_ROOT={prefix}", "-DDEVBIN_MODE=prebuilt"]
    cmake_build(moved / "kernels", tmp_path / "build", *options)


def test_prebuilt_images_get_typed_launchers_and_need_no_toolchain_files(package):
    devbin("build", "k.c", "--targets=gfx90a", "-o", "images", cwd=package.root)
    package.define(
        'srcs = ["k.c"], targets = ["gfx90a"], prebuilt_dir = "images", launchers = True',
        'genrule(name = "broken", outs = ["clang"], cmd = "exit 1")\n' + OWN_CLANG,
    )
    own = f"--extra_toolchains=//{package.name}:own"
    assert ":broken [for tool] failed" in package.build(own, status=1)
    package.build(own, PREBUILT)
    header = package.workspace.output(f"{package.name}/kernels.devbin/include/kernels_launchers.h")
    assert "int* out" in header.read_text()


def test_a_library_and_its_headers_may_be_in_other_repositories(package, tmp_path):
    workspace = package.workspace
    other = shutil.copytree(HERE / "project", tmp_path / "other")
    (other / "WORKSPACE").touch()
    with open(workspace.root / "WORKSPACE", "a") as file:
        file.write(f'local_repository(name = "other", path = "{other}")\n')
    workspace.bazel("run", "//kernels:kernels.update_prebuilt")
    shutil.copytree(workspace.root / "kernels/prebuilt", other / "kernels/prebuilt")
    assert workspace.bazel("run", "@other//kernels:app", PREBUILT).stdout == "12 42\n"

    package.write("k.c", kernel("WIDTH", "tile/tile.h"))
    package.define(
        'srcs = ["k.c"], deps = ["@other//tile"], targets = ["gfx90a"], prebuilt_dir = "images"'
    )
    package.run("kernels.update_prebuilt")
    assert "external" not in (package.root / "images/manifest.json").read_text()
    package.build(PREBUILT)
    (other / "tile/tile.h").write_text("#define WIDTH 1\n")
    assert "tile.h changed" in package.build(PREBUILT, status=1)
    assert "tile.h changed" in workspace.build("@other//kernels:app", PREBUILT, status=1)


def test_a_module_may_have_only_images(package):
    devbin("build", "k.c", "--targets=gfx90a,sm_80", "-o", "images", cwd=package.root)
    devbin("build", "k.c", "--targets=sm_90", "-o", "other", cwd=package.root)
    package.define('prebuilt_dir = "images", images = glob(["other/*.cubin"])')
    assert "freshness is unknown" in package.build()
    assert package.targets() == ["gfx90a", "sm_80", "sm_90"]


def test_a_producer_is_a_tool_of_the_build(package):
    devbin("build", "k.c", "--targets=sm_80", "-o", "made", cwd=package.root)
    package.write("copy.sh", '#!/bin/sh\ncp "$1" "$2"\n')
    (package.root / "copy.sh").chmod(0o755)
    image = "made/nvptx64-nvidia-cuda--sm_80.cubin"
    package.define(
        f'producer = ["$(execpath :copy)", "$(execpath {image})", "{{output}}"], '
        f'tools = [":copy"], data = ["{image}"], targets = ["sm_80"]',
        'sh_binary(name = "copy", srcs = ["copy.sh"])',
    )
    package.build()
    assert package.targets() == ["sm_80"]


def wrap_clang(path, value):
    path.write_text(f'#!/bin/sh\nexec {shutil.which("clang-22")} -DN={value} "$@"\n')
    path.chmod(0o755)


def test_a_toolchain_s_files_are_inputs(package):
    package.write("k.c", kernel("N"))
    package.define(
        'srcs = ["k.c"], targets = ["gfx90a"]',
        OWN_CLANG,
    )
    packs = set()
    for value in (1, 2):
        wrap_clang(package.root / "clang", value)
        package.build(f"--extra_toolchains=//{package.name}:own")
        packs.add(package.workspace.output(f"{package.name}/kernels.dbpack").read_bytes())
    assert len(packs) == 2


def test_an_upgrade_of_this_machine_s_compiler_rebuilds_the_images(package, tmp_path):
    package.write("k.c", kernel("N"))
    package.define('srcs = ["k.c"], targets = ["gfx90a"]')
    packs = set()
    for value in (1, 2):
        wrap_clang(tmp_path / "clang", value)
        package.build(f"--repo_env=HIP_CLANG_PATH={tmp_path}")
        packs.add(package.workspace.output(f"{package.name}/kernels.dbpack").read_bytes())
    assert len(packs) == 2


def test_a_compiler_that_bazel_cannot_see_is_in_the_key_too(package, tmp_path):
    package.write("k.c", kernel("N"))
    package.define(
        'srcs = ["k.c"], targets = ["gfx90a"]',
        f'devbin_toolchain(name = "t", flags = ["--tool=clang={tmp_path}/clang"])\n' + TOOLCHAIN,
    )
    own = f"--extra_toolchains=//{package.name}:own"
    outputs = package.workspace.output(f"{package.name}/kernels.module.devbin")
    wrap_clang(tmp_path / "clang", 1)
    package.build(own)
    # As on a remote worker whose compiler is not that of the worker that planned.
    wrap_clang(tmp_path / "clang", 2)
    run("chmod", "-R", "u+w", outputs / "images")
    shutil.rmtree(outputs / "images")
    assert "the compilers differ" in package.build(own, "--disk_cache=", status=1)
    package.workspace.bazel("clean")
    package.build(own)
    assert package.workspace.image_actions()["gfx90a"] != "disk cache hit"


def test_a_library_that_calls_the_runtime_links_into_a_test(package):
    package.write("test.c", "int use(void);\nint main(void) { return use(); }\n")
    package.write(
        "use.c",
        '#include <devbin/builtins.h>\n#include "kernels.h"\n'
        "int use(void) { devbin_device* d; return !kernels_pack() || devbin_device_get(0, &d); }\n",
    )
    package.define(
        'srcs = ["k.c"], targets = ["host"]',
        'cc_library(name = "use", srcs = ["use.c"], linkstatic = True, '
        'deps = [":kernels", "@devbin//:builtins"])\n'
        'cc_test(name = "test", srcs = ["test.c"], deps = [":use"])',
    )
    package.run("test")
    package.workspace.replace(f"{package.name}/BUILD", "linkstatic = True", "linkstatic = False")
    assert "hidden symbol" in package.build(target="test", status=1)


@pytest.mark.parametrize("method", ["assembly", "array"])
def test_a_standalone_library_links_no_runtime(package, method):
    package.write(
        "main.c",
        '#include <stdio.h>\n#include "kernels.h"\nint main(int argc, char** argv) {\n'
        "  const devbin_file* image = kernels_select(NULL, argv[argc - 1]);\n"
        '  printf("%s %.3s", image->name, (const char*)image->data + 1);\n}\n',
    )
    package.define(
        'srcs = ["k.c"], targets = ["gfx110X-all", "sm_80"], hsa_only = True, '
        f'standalone = True, embed_method = "{method}"'
    )
    assert package.run("app", "--", "gfx1101") == ["gfx11-generic", "ELF"]
    deps = package.workspace.bazel("query", f"deps(//{package.name}:kernels,1)").stdout
    assert "runtime" not in deps


def test_the_configurations_of_a_triton_kernel_become_variants(package):
    package.write("kernels.py", KERNELS)
    package.write("helper.py", HELPER)
    package.define(
        'srcs = ["kernels.py"], hdrs = ["helper.py"], targets = ["sm_80", "exact:gfx942"], '
        'triton = "tuned(*fp32:16, i32, i32)"',
        f'devbin_toolchain(name = "t", flags = ["--tool=python={python_of()}"])\n' + TOOLCHAIN,
    )
    package.build(f"--extra_toolchains=//{package.name}:own")
    assert package.targets() == ["gfx942", "sm_80", "sm_80"]


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ('srcs = ["k.c"], copts = []', "no attribute 'copts'; the settings are attributes, "),
        ('srcs = ["k.c"], targets = ["gfx924"]', "unknown target 'gfx924'; closest is"),
        ('srcs = ["k.c"], targets = ["native"]', "'native' has no meaning here"),
        ('srcs = ["k.c"], wave_size = 48', "wave_size: '48' is not one of 32 64"),
        ('srcs = ["k.c"], mode = "never"', "unknown mode 'never'"),
        ('srcs = ["k.c"], sections = [devbin_for([])]', "devbin_for needs a target"),
        (
            'srcs = ["k.c"], sections = [devbin_variant("a", strict = True)]',
            "no attribute 'strict'",
        ),
        ('srcs = ["k.c"], sections = [devbin_variant("a")] * 2', "two variants are named 'a'"),
        ('srcs = ["k.c"], targets = ["sm_90"], require = ["sm_80"]', "sm_80"),
        ('targets = ["sm_90"]', "the module is empty"),
        ('prebuilt_dir = "absent"', "absent' is missing"),
    ],
)
def test_bad_input_is_named(package, attributes, message):
    package.define(attributes)
    assert message in package.build(status=1)


def test_the_example_runs_as_a_bzlmod_project(prefix, tmp_path):
    with open_workspace(tmp_path, prefix, SOURCE_DIR / "examples/bazel", bzlmod=True) as example:
        assert example.bazel("run", ":app").stdout == "on host: 2 * 1 + 3 = 5\n"
        assert len(example.targets("blas.dbpack")) == 6

        with open(example.root / "MODULE.bazel", "a") as module:
            module.write(
                'devbin = use_extension("@devbin//:extensions.bzl", "devbin")\n'
                'devbin.configure(flags = ["--tool=clang=none"])\n'
            )
        assert "no clang was found" in example.build(":app", status=1)
        example.build("blas.dbpack", "--@devbin//:targets=host")

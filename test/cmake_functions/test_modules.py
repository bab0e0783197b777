"""What a call says reaches the compilers and the pack."""

import json
import shutil

import pytest

from cmake_functions.project import APP, GENERATORS, SELECT, compiled, did_nothing, kernel
from harness import devbin, package, run


def test_each_vendor_gets_its_image_and_the_log_shows_the_steps(project):
    log = project.make(
        f"devbin_add_kernels(kernels SOURCES k.c TARGETS gfx1100 sm_80 compute_80 host)\n{APP}",
        f"-DDEVBIN_CUDA_ROOT={package('cuda')}",
    )
    assert project.answers("kernels") == [42]
    assert project.targets() == ["compute_80", "gfx11-generic", "host", "sm_80"]
    assert len(compiled(log)) == 4
    assert any("gfx1100" in line and "gfx11-generic" in line for line in log.splitlines())
    assert devbin("select", project.binary / "app", "--device", "sm_86").stdout.strip() == "sm_80"


def test_sections_and_variants_take_their_own_settings(project):
    project.write("k.c", kernel("BASE + TILE + EXTRA", "base.h"))
    project.write("include/base.h", "#define BASE 1000\n")
    project.make(
        f"""devbin_add_kernels(kernels SOURCES k.c
              FOR host DEFINITIONS EXTRA=1 ATTRIBUTES unit=cpu
              FOR amdgpu-all COMPILE_OPTIONS -DEXTRA=2 CODE_OBJECT_VERSION 4 ATTRIBUTES unit=gpu
              VARIANT small DEFINITIONS TILE=10
              VARIANT large DEFINITIONS -DTILE=20
              MODE source INCLUDE_DIRECTORIES include)
            {APP}{SELECT}""",
        "-DDEVBIN_TARGETS=host;gfx90a",
    )
    assert project.answers("kernels@small", "kernels@large") == [1011, 1021]
    assert project.select("kernels@large", "gfx90a", "unit") == "gpu"
    devbin("extract", project.pack, "-o", project.binary / "out")
    objects = list((project.binary / "out").rglob("*gfx90a.so"))
    assert [path.read_bytes()[8] for path in objects] == [2, 2]  # EI_ABIVERSION 2 is version 4.


def test_supports_and_excludes_narrow_the_targets_and_the_devices(project):
    log = project.make(
        f"""devbin_add_kernels(kernels SOURCES k.c TARGETS gfx110X-all gfx90a
                               SUPPORTS gfx11-generic EXCLUDES gfx1101)\n{SELECT}"""
    )
    assert project.targets() == ["gfx11-generic"]
    assert "gfx90a" in log
    assert project.select("kernels", "gfx1100") == "gfx11-generic"
    assert "exclude" in project.select("kernels", "gfx1101", status=1)


def test_text_stays_text_on_its_way_to_the_compiler(project):
    project.write("k.c", kernel("sizeof(A) * 10000 + sizeof(B) * 100 + sizeof(C)"))
    project.make(
        rf"""devbin_add_kernels(kernels SOURCES k.c TARGETS host
               DEFINITIONS [[A="a b\;$(c) `d` 'e'"]] "B=\"[,>\"" $<1:C="x">)
             {APP}"""
    )
    assert project.answers("kernels") == [17_04_02]


def test_includes_come_from_linked_targets_and_expressions_and_no_other_flag_does(project):
    guard = "#ifdef LEAK\n#error leaked\n#endif\n"
    project.write("k.c", guard + kernel("NEAR + FAR + PICKED", "near.h", "far.h", "picked.h"))
    project.write("near/near.h", "#define NEAR 1\n")
    project.write("far away/far.h", "#define FAR 10\n")
    project.write("debug/picked.h", "#define PICKED 100\n")
    project.write("release/picked.h", "#define PICKED 200\n")
    project.make(
        f"""set(here ${{CMAKE_CURRENT_SOURCE_DIR}})
        set(CMAKE_CUDA_FLAGS "-DLEAK -gencode arch=compute_52,code=sm_52")
        add_compile_definitions(LEAK)
        add_library(far INTERFACE)
        target_include_directories(far INTERFACE "$<BUILD_INTERFACE:${{here}}/far away>")
        add_library(near INTERFACE)
        target_include_directories(near INTERFACE "$<$<COMPILE_LANGUAGE:C>:${{here}}/near>")
        target_link_libraries(near INTERFACE far)
        devbin_add_kernels(kernels SOURCES k.c TARGETS host gfx90a
                           INCLUDE_DIRECTORIES $<IF:$<CONFIG:Debug>,debug,release>)
        target_link_libraries(kernels PRIVATE near)\n{APP}""",
        "-DCMAKE_BUILD_TYPE=Debug",
    )
    assert project.answers("kernels") == [111]


@pytest.mark.parametrize("generator", GENERATORS)
def test_modules_come_from_other_directories_and_from_generated_files(project, generator):
    project.write("made.c.in", kernel("MADE", "made.h"))
    project.write("made.h.in", "#define MADE 7\n")
    project.write(
        "more/CMakeLists.txt",
        """set(made ${CMAKE_CURRENT_BINARY_DIR}/made.c)
        add_custom_command(OUTPUT ${made} VERBATIM
          COMMAND cp ${PROJECT_SOURCE_DIR}/made.c.in ${made})
        devbin_add_module(kernels made SOURCES ${made} TARGETS host)""",
    )
    project.make(
        f"""devbin_add_kernels(kernels SOURCES k.c TARGETS host)
        add_subdirectory(more)
        add_custom_command(OUTPUT made.h VERBATIM
          COMMAND cp ${{PROJECT_SOURCE_DIR}}/made.h.in made.h)
        add_custom_target(header DEPENDS made.h)
        add_dependencies(kernels header)
        target_include_directories(kernels PRIVATE ${{PROJECT_BINARY_DIR}})\n{APP}""",
        f"-G{generator}",
    )
    assert project.answers("kernels", "made") == [42, 7]
    assert did_nothing(project.build())


@pytest.mark.parametrize("generator", GENERATORS)
@pytest.mark.parametrize(
    "attachment",
    [
        "target_sources(kernels PRIVATE made.h)",
        "target_sources(kernels PUBLIC FILE_SET HEADERS BASE_DIRS ${out} FILES ${out}/made.h)",
        "add_custom_target(header DEPENDS made.h)\nadd_dependencies(kernels header)",
    ],
    ids=["source", "file-set", "dependency"],
)
def test_images_wait_for_the_librarys_generated_headers(project, attachment, generator):
    project.write("k.c", kernel("MADE", "made.h"))
    project.write("more/CMakeLists.txt", "devbin_add_module(kernels more SOURCES ../k.c)")
    project.define(
        f"""set(out ${{PROJECT_BINARY_DIR}})
        add_custom_command(OUTPUT made.h DEPENDS made.h.in VERBATIM
          COMMAND sleep 0.3 COMMAND cp ${{PROJECT_SOURCE_DIR}}/made.h.in made.h)
        devbin_add_kernels(kernels SOURCES k.c)
        target_include_directories(kernels PRIVATE ${{out}})
        add_subdirectory(more)\n{attachment}\n{APP}"""
    )
    project.write("made.h.in", "")
    project.configure(f"-G{generator}", "-DDEVBIN_TARGETS=host")
    for value in (7, 8):
        project.write("made.h.in", f"#define MADE {value}\n")
        project.build(env={"CMAKE_BUILD_PARALLEL_LEVEL": 4})
        assert project.answers("kernels", "more") == [value, value]
    assert did_nothing(project.build())


def test_options_for_one_language_are_recorded_for_its_vendor(project):
    project.write("k.cu", "")
    project.write("k.hip", "")
    project.define(
        """devbin_add_kernels(kernels SOURCES k.c TARGETS gfx90a compute_80 PREBUILT_DIR prebuilt
          CUDA_OPTIONS --use_fast_math HIP_OPTIONS -nogpuinc
          FOR gfx90a SOURCES k.hip FOR compute_80 SOURCES k.cu)"""
    )
    project.configure(f"-DDEVBIN_CUDA_ROOT={package('cuda')}")
    project.build("kernels-update-prebuilt")
    images = json.loads((project.source / "prebuilt/manifest.json").read_text())["images"]
    flags = [image["flags"] for image in images]
    assert flags == [["--hip-option=-nogpuinc"], ["--cuda-option=--use_fast_math"]]


def test_editing_a_source_list_reconfigures(project):
    project.write(
        "device/k.c", kernel("helper()").replace("DEVBIN_K", "int helper(void);\nDEVBIN_K")
    )
    for name, value in (("one", 1), ("two", 2)):
        project.write(f"device/{name}.c", f"int helper(void) {{ return {value}; }}\n")
    listed = '\ufeff# Shared with Bazel.\r\nSRCS = [\r\n  "k.c",  # ]\r\n  "one.c",\r\n]\r\n'
    project.write("device/srcs.bzl", listed)
    project.make(f"devbin_add_kernels(kernels SOURCE_LIST device/srcs.bzl TARGETS host)\n{APP}")
    assert project.answers("kernels") == [1]
    project.write("device/srcs.bzl", listed.replace("one", "two"))
    assert "Configuring done" in project.build()
    assert project.answers("kernels") == [2]


def test_a_producer_that_the_project_builds_makes_the_image(project):
    devbin("build", "k.c", "--targets", "gfx90a", "-o", "made", cwd=project.source)
    project.write(
        "copy.c",
        """#include <unistd.h>
        int main(int argc, char** argv) { return argc != 4 || execvp("cp", argv + 1); }""",
    )
    project.make(
        f"""add_executable(copy copy.c)
        devbin_add_kernels(kernels TARGETS gfx90a ATTRIBUTES "note=a b"
          PRODUCER $<TARGET_FILE:copy> "one;word" made/amdgcn-amd-amdhsa--{{target}}.so {{output}})
        {SELECT}"""
    )
    assert project.select("kernels", "gfx90a", "note") == "a b"


def test_require_fails_the_build_that_leaves_a_gpu_out(project):
    call = "devbin_add_kernels(kernels SOURCES k.c TARGETS gfx1100 REQUIRE gfx1102 {})"
    project.make(call.format(""))
    project.define(call.format("gfx90a"))
    for _ in range(2):
        assert "gfx90a" in project.build(status=None).split("error:")[-1]


def test_a_map_file_adds_a_gpu_and_an_edit_to_it_counts(project):
    row = '[amdgpu.{}]\ngeneric = "gfx11-generic"\n'
    project.write("gpus.toml", row.format("gfx1199"))
    project.make(
        f"devbin_add_kernels(kernels SOURCES k.c TARGETS gfx1199)\n{SELECT}",
        "-DDEVBIN_TARGET_MAP=gpus.toml",
    )
    assert project.select("kernels", "gfx1199") == "gfx11-generic"
    project.select("kernels", "gfx1198", status=1)
    project.write("gpus.toml", row.format("gfx1199") + row.format("gfx1198"))
    project.build()
    assert project.select("kernels", "gfx1198") == "gfx11-generic"


def test_the_override_variable_swaps_the_pack_without_relinking(project):
    project.make(
        f"devbin_add_kernels(kernels SOURCES k.c TARGETS host OVERRIDE_VARIABLE MY_PACK)\n{APP}"
    )
    project.write("other.c", kernel(7))
    devbin("build", "other.c", "--targets", "host", "-o", "other", cwd=project.source)
    devbin("pack", "kernels=other", "-o", "other.dbpack", cwd=project.source)
    env = {"MY_PACK": project.source / "other.dbpack"}
    assert run(project.binary / "app", "kernels", env=env).stdout == "7\n"
    assert project.answers("kernels") == [42]


def test_side_files_lie_beside_the_program_and_install_one_by_one(project, tmp_path):
    project.make(
        f"""devbin_add_kernels(kernels SOURCES k.c TARGETS gfx90a COMPRESS best
                               SIDE_FILES select SIDE_FILE_DIR ../share/gpu)
        devbin_add_module(kernels more SOURCES k.c TARGETS gfx90a gfx1100)\n{SELECT}
        set_target_properties(select PROPERTIES RUNTIME_OUTPUT_DIRECTORY out/bin)
        install(TARGETS select COMPONENT program)"""
    )
    assert run(project.binary / "out/bin/select", "more", "gfx1100").stdout == "gfx11-generic"
    for component in ("program", "kernels-gfx90a"):
        run("cmake", "--install", project.binary, "--prefix", tmp_path, "--component", component)
    shutil.rmtree(project.binary)
    assert run(tmp_path / "bin/select", "more", "gfx90a").stdout == "gfx90a"
    assert (
        "kernels.gfx11.dbside" in run(tmp_path / "bin/select", "more", "gfx1100", status=1).stderr
    )


@pytest.mark.parametrize("generator", GENERATORS)
def test_deleted_side_files_come_back(project, generator):
    project.make(
        f"devbin_add_kernels(kernels SOURCES k.c TARGETS gfx90a SIDE_FILES select)\n{SELECT}",
        f"-G{generator}",
    )
    for pattern in ("*.dbside", "**/*.dbside"):
        for file in list(project.binary.glob(pattern)):
            file.unlink()
        project.build()
        assert project.select("kernels", "gfx90a") == "gfx90a"
        assert did_nothing(project.build())


@pytest.mark.parametrize("generator", GENERATORS)
def test_compile_commands_gain_the_device_sources(project, generator):
    project.write("other.c", kernel(7))
    project.make(
        """devbin_add_kernels(kernels SOURCES k.c TARGETS gfx90a DEFINITIONS MARK=1)
        devbin_add_module(kernels other SOURCES other.c TARGETS gfx90a)""",
        "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
        f"-G{generator}",
    )
    assert did_nothing(project.build())
    project.configure()
    project.build()
    entries = json.loads((project.binary / "compile_commands.json").read_text())
    names = sorted(entry["file"].rsplit("/")[-1] for entry in entries)
    assert names == ["k.c", "kernels.c", "kernels_data.S", "other.c"]
    (ours,) = [entry for entry in entries if entry["file"].endswith("k.c")]
    assert "MARK=1" in str(ours)


def test_a_module_that_supports_no_requested_target_leaves_an_empty_pack(project):
    call = f"devbin_add_kernels(kernels SOURCES k.c TARGETS gfx90a SUPPORTS gfx942 {{}})\n{SELECT}"
    assert "no image for gfx90a" in project.make(call.format(""))
    assert "kernels" in project.select("kernels", "gfx90a", status=1)
    project.define(call.format("REQUIRE gfx90a"))
    assert "REQUIRE asks for gfx90a" in " ".join(project.configure(status=1).split())


def test_generator_expressions_may_pick_every_source(project):
    project.write("debug.c", kernel(1))
    project.make(
        "devbin_add_kernels(kernels SOURCES $<IF:$<CONFIG:Debug>,debug.c,k.c> TARGETS host)\n"
        + APP,
        "-DCMAKE_BUILD_TYPE=Debug",
    )
    assert project.answers("kernels") == [1]


def test_a_library_with_only_targets_gives_them_to_its_modules(project):
    project.make(
        """devbin_add_kernels(kernels TARGETS host gfx90a)
        devbin_add_module(kernels inherits SOURCES k.c)
        devbin_add_module(kernels own SOURCES k.c TARGETS host)""",
        "-DDEVBIN_TARGETS=gfx1100",
    )
    images = sorted(f"{image['module']} {image['target']}" for image in project.images())
    assert images == ["inherits gfx90a", "inherits host", "own host"]

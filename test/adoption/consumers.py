"""A user's project outside the checkout, and the ways that devbin reaches it."""

import os
import shlex
import shutil

from harness import SOURCE_DIR, run

RIGHT_ON_HOST = "saxpy on host, from the host image: 1000 of 1000 right"
NO_GPU = {"CUDA_VISIBLE_DEVICES": "", "ROCR_VISIBLE_DEVICES": ""}
# Every full build of devbin here is the same, so that all but the first hit ccache.
CACHED = {"CMAKE_CXX_COMPILER_LAUNCHER": "ccache", "CCACHE_NOHASHDIR": "1"}


def copy_consumer(directory):
    return shutil.copytree(SOURCE_DIR / "examples/prebuilt_only", directory / "my project")


def check_runs(*program, env=None):
    assert RIGHT_ON_HOST in run(*program, env=NO_GPU | (env or {})).stdout


def cmake_build(source, directory, *options, cmake="cmake", env=None):
    run(cmake, "-S", source, "-B", directory, "-GNinja", *options, env=env)
    run(cmake, "--build", directory, env=env)
    return directory


def check_cmake_consumer(directory, *options, cmake="cmake", env=None):
    build = cmake_build(
        copy_consumer(directory), directory / "my build", *options, cmake=cmake, env=env
    )
    check_runs(build / "app")
    return build / "app"


def environment_of(prefix):
    """What a user sets for an installation outside the system's own directories."""
    return {
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": next(prefix.glob("lib*/**/pkgconfig")),
    }


def check_pkg_config_consumer(directory, prefix, compiler):
    project, env = copy_consumer(directory), environment_of(prefix)
    options = {"cwd": project, "env": env}
    run("devbin", "build", "saxpy.c", "--targets", "host", "-o", "images", **options)
    run("devbin", "pack", "blas=images", "blas=prebuilt", "-o", "blas.dbpack", **options)
    embed = run("devbin", "embed", "blas.dbpack", "--name", "blas", "-o", ".", **options)
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "devbin", env=env).stdout)
    run(compiler, "main.c", *embed.stdout.splitlines(), *flags, "-o", "app", **options)
    check_runs(project / "app", env={"LD_LIBRARY_PATH": env["PKG_CONFIG_PATH"].parent})
    return project / "app"


def git_url_of_working_tree(directory):
    """A repository of the checkout as it stands, uncommitted changes included."""
    repository = directory / "devbin.git"
    git = ["git", f"--git-dir={repository}", f"--work-tree={SOURCE_DIR}"]
    run("git", "init", "--quiet", "--bare", "--initial-branch=main", repository)
    run(*git, "add", "--all", cwd=SOURCE_DIR)
    run(*git, "-c", "user.name=Test", "-c", "user.email=test@localhost", "commit", "-qm", "All")
    return repository.as_uri()

"""A user's Bazel workspace, with an installed devbin and no network."""

import json
import shutil
from contextlib import contextmanager
from pathlib import Path

from adoption.consumers import NO_GPU
from harness import devbin, package, run

HERE = Path(__file__).parent
# Bazel's own repositories depend on these, and use none of them for C++.
UNUSED_MODULES = ["rules_license", "rules_proto", "protobuf", "zlib", "apple_support"]
EXTENSION = """def _impl(ctx):
    for name in {names}:
        _empty(name = name)

_empty = repository_rule(lambda ctx: ctx.file("BUILD"))
{name} = module_extension(_impl)
"""
PLATFORMS_MODULE = """module(name = "platforms")
use_repo(use_extension("//host:extension.bzl", "host_platform"), "host_platform")
"""
JAVA_TOOLS = ["", "_linux", "_windows", "_darwin_x86_64", "_darwin_arm64"]


def write_files(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def offline_repositories(directory):
    """Local copies of what Bazel would download: Debian's, or stand-ins. Returns them by name."""
    debian = package("bazel-rules") / "usr/share/bazel"
    for name, path in {"rules_cc": "rules/cc", "bazel_skylib": "tools/skylib"}.items():
        shutil.copytree(debian / path, directory / name)
    platforms = next(package("bazel").glob("share/bazel/install/*/platforms"))
    shutil.copytree(platforms, directory / "platforms", copy_function=shutil.copyfile)
    java = ["local_jdk", *(f"remote_java_tools{system}" for system in JAVA_TOOLS)]
    macros = [f"def py_{kind}(**kwargs):\n    pass\n" for kind in ("binary", "library", "test")]
    files = {
        "platforms/MODULE.bazel": PLATFORMS_MODULE,
        "rules_python/python/BUILD": "",
        "rules_python/python/defs.bzl": "".join(macros),
        "rules_java/java/BUILD": "",
        "rules_java/java/extensions.bzl": EXTENSION.format(name="toolchains", names=java),
        "buildozer/buildozer_binary.bzl": EXTENSION.format(
            name="buildozer_binary", names=["buildozer_binary"]
        ),
    }
    names = ["rules_cc", "bazel_skylib", "rules_python", "rules_java", "buildozer", *UNUSED_MODULES]
    for name in names:
        uses = ["bazel_skylib", "platforms"] if name == "rules_cc" else []
        deps = "".join(f'bazel_dep(name = "{other}")\n' for other in uses)
        files |= {
            f"{name}/WORKSPACE": "",
            f"{name}/MODULE.bazel": f'module(name = "{name}")\n{deps}',
        }
    write_files(directory, files)
    return {name: directory / name for name in [*names, "platforms"]}


class Workspace:
    def __init__(self, directory, source):
        self.root = shutil.copytree(source, directory / "checkout")
        self.scratch = directory
        self.installation = package("bazel")

    def configure(self, prefix, cache, bzlmod):
        rules = prefix / "share/devbin/bazel"
        repositories = offline_repositories(self.scratch / "repositories")
        options = ["--repository_disable_download", "--color=no", "--curses=no"]
        if bzlmod:
            (self.scratch / "registry").mkdir()
            options += [
                "--noenable_workspace",
                f"--registry={(self.scratch / 'registry').as_uri()}",
            ]
            for name, path in (repositories | {"devbin": rules}).items():
                options.append(f"--override_module={name}={path}")
        else:
            options.append("--noenable_bzlmod")
            for name in ("rules_cc", "bazel_skylib", "rules_python"):
                options.append(f"--override_repository={name}={repositories[name]}")
            self.write(
                "WORKSPACE",
                f'local_repository(name = "devbin", path = "{rules}")\n'
                'load("@devbin//:repositories.bzl", "devbin_configure")\ndevbin_configure()\n',
            )
        lines = [
            f"startup --output_base='{self.scratch}/output' --max_idle_secs=120",
            # A short-lived server starts sooner without the optimizing compiler.
            "startup --host_jvm_args=-XX:TieredStopAtLevel=1",
            f"build --disk_cache='{cache}' --execution_log_json_file='{self.scratch}/log.json'",
            *(f"common '{option}'" for option in options),
        ]
        (self.scratch / "bazelrc").write_text("\n".join(lines) + "\n")

    def write(self, name, text):
        write_files(self.root, {name: text})

    def replace(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new))

    def bazel(self, *arguments, status=0):
        """conda's wrapper splits arguments at spaces, so they must have none."""
        startup = ["--nosystem_rc", "--nohome_rc", f"--bazelrc={self.scratch}/bazelrc"]
        env = NO_GPU | {"JAVA_HOME": self.installation / "lib/jvm"}
        program = self.installation / "bin/bazel"
        return run(program, *startup, *arguments, status=status, cwd=self.root, env=env)

    def build(self, *arguments, **options):
        """Returns all that Bazel printed."""
        return self.bazel("build", *arguments, **options).stderr

    def image_actions(self):
        """How the last command ran each image action that was out of date, by its name."""
        text, runners = (self.scratch / "log.json").read_text().strip(), {}
        while text:
            entry, end = json.JSONDecoder().raw_decode(text)
            text = text[end:].lstrip()
            if entry["mnemonic"] == "DevbinImage":
                runners[Path(entry["listedOutputs"][0]).name] = entry["runner"]
        return runners

    def output(self, name):
        return self.root / "bazel-bin" / name

    def targets(self, pack):
        images = json.loads(devbin("inspect", "--json", self.output(pack)).stdout)["images"]
        return sorted(image["target"] for image in images)


@contextmanager
def open_workspace(directory, prefix, source=HERE / "project", cache=None, bzlmod=False):
    workspace = Workspace(directory, source)
    workspace.configure(prefix, cache or directory / "cache", bzlmod)
    try:
        yield workspace
    finally:
        workspace.bazel("shutdown")
        run("chmod", "-R", "u+w", directory)  # Bazel's outputs are read-only, so pytest keeps them.

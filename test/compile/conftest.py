import json

import pytest

from harness import devbin, package


@pytest.fixture(scope="session")
def work_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("work")


@pytest.fixture(scope="session")
def llvm():
    return package("llvm-22") / "bin"


@pytest.fixture(scope="session")
def device_libs():
    return package("rocm-device-libs")


@pytest.fixture(scope="session")
def cuda():
    return package("cuda")


class Project:
    """A directory of sources, and `devbin build` run in it."""

    def __init__(self, root, work_directory):
        self.root = root
        self.work_directory = work_directory
        self.out = root / "out"

    def write(self, name, text, executable=False):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        if executable:
            path.chmod(0o755)
        return path

    def kernel(self, name="k.c", body="*y = 1;", before=""):
        text = f"#include <devbin/kernel.h>\n{before}\nDEVBIN_KERNEL void k(int* y) {{ {body} }}\n"
        return self.write(name, text)

    def build(self, *arguments, targets, **options):
        common = ["--targets", targets, "-o", "out", "--work-dir", self.work_directory]
        return devbin("build", *common, *arguments, cwd=self.root, **options)

    def manifest(self):
        return json.loads((self.out / "manifest.json").read_text())

    def targets(self):
        return sorted(image["target"] for image in self.manifest()["images"])

    def image(self, target, variant=""):
        (path,) = (self.out / variant).glob(f"*--{target.replace(':', '_')}.*")
        return path

    def kernels(self, target):
        (image,) = json.loads(devbin("inspect", self.image(target), "--json").stdout)["images"]
        return sorted(kernel["name"] for kernel in image["kernels"])

    def files(self):
        paths = (path for path in self.out.rglob("*") if path.is_file())
        return {str(path.relative_to(self.out)): path.read_bytes() for path in paths}


@pytest.fixture
def new_project(tmp_path, work_directory):
    return lambda name: Project(tmp_path / name, work_directory)


@pytest.fixture
def project(new_project):
    return new_project("a project, é")


@pytest.fixture(scope="session")
def launch():
    """Runs a kernel of an image, and returns its buffers."""

    def run_kernel(image, kernel, *arguments, device="host", grid=1, block=1, flags=()):
        words = [word for argument in arguments for word in ("--arg", argument)]
        shape = ["--device", device, "--grid", grid, "--block", block]
        result = devbin("run", image, "-e", kernel, *shape, *words, *flags, "--json")
        return json.loads(result.stdout)["buffers"]

    return run_kernel

"""Installs micromamba into the directory given. Runs in an environment that has py-rattler."""

import asyncio
import sys

import rattler  # type: ignore[import-not-found]


async def fetch(directory: str) -> None:
    system = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], ["micromamba"], virtual_packages=system)
    await rattler.install(records, target_prefix=directory, show_progress=False)


if __name__ == "__main__":
    asyncio.run(fetch(sys.argv[1]))

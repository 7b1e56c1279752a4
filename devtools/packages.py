"""The jars, the wheel and the Maven repository."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from pathlib import Path

from devtools import native
from devtools.toolchain import BUILD, gradle, progress, python_tool, run

JARS = BUILD / "jars"
DIST = BUILD / "dist"
LINES = ("spark3", "spark4")


def build(
    *tasks: str, processors: Sequence[str] | None = None, lines: Sequence[str] = LINES
) -> None:
    """Leaves jars in `JARS`, by default for this machine alone, and runs more tasks of Gradle."""
    here = native.host_processors()
    libraries = [
        f"-Plibrary.linux-{processor}={native.portable_library(processor)}"
        for processor in (here if processors is None else processors)
    ]
    with progress(f"Building for {' and '.join(lines)}"):
        gradle(*libraries, f"-Plines={','.join(lines)}", "jars", *tasks)


def build_portable(*tasks: str) -> None:
    macs = [f"-Plibrary.macosx-{name}={native.macos_library(name)}" for name in native.PROCESSORS]
    build(*macs, *tasks, processors=native.PROCESSORS)


def wheel(directory: Path) -> Path:
    """Packs the jars that were built last."""
    hatchling = python_tool("hatchling", "build")
    run(hatchling, "build", "-t", "wheel", "-d", directory, env={"FIRESTEEL_JARS": str(JARS)})
    return next(directory.glob("*.whl"))


def dist(*tasks: str, for_all: bool) -> None:
    (build_portable if for_all else build)(*tasks)
    shutil.rmtree(DIST, ignore_errors=True)
    shutil.copytree(JARS, DIST)
    wheel(DIST)


def publish(repository: Path) -> None:
    build_portable(f"-Prepository={repository.resolve()}", "publish")

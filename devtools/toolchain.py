"""Finds or installs the tools that the commands need, under one cache directory."""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "firesteel"
GRADLE_VERSION = "9.3.1"


def run(*command: str | Path, env: Mapping[str, str] | None = None) -> None:
    subprocess.run(command, cwd=ROOT, env={**os.environ, **(env or {})}, check=True)


@contextmanager
def progress(title: str) -> Iterator[None]:
    """Says what a long and silent step is, and every 15 seconds that it goes on."""
    done, start = threading.Event(), time.monotonic()

    def remind() -> None:
        while not done.wait(15):
            print(f"  {title}: {time.monotonic() - start:.0f} s so far", flush=True)

    print(title, flush=True)
    threading.Thread(target=remind, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def cached(name: str, install: Callable[[Path], None]) -> Path:
    """A directory that `install` has filled completely, now or in an earlier run."""
    directory = CACHE / name
    marker = directory / ".complete"
    if not marker.exists():
        shutil.rmtree(directory, ignore_errors=True)
        CACHE.mkdir(parents=True, exist_ok=True)
        with progress(f"Installing {name} in {CACHE}"):
            install(directory)
        marker.touch()
    return directory


def conda(name: str, *packages: str) -> Path:
    """An environment with packages from conda-forge."""
    command = ["micromamba", "create", "-yq", "-c", "conda-forge", *packages, "-p"]
    return cached(name, lambda directory: run(*command, directory))


def gradle(*tasks: str) -> None:
    program: str | Path | None = shutil.which("gradle")
    if program is None and shutil.which("micromamba"):
        home = conda(f"gradle-{GRADLE_VERSION}", "--no-deps", f"gradle={GRADLE_VERSION}")
        program = home / "bin" / "gradle"
    run(program or ROOT / "gradlew", "--quiet", *tasks)


def jdk(release: str) -> Path:
    given = os.environ.get(f"JAVA_HOME_{release}")
    if given:
        return Path(given)
    home = conda(f"jdk-{release}", f"openjdk={release}")
    return (home / "bin" / "java").resolve().parent.parent


def python_tool(name: str, purpose: str = "dev") -> Path:
    """A program from requirements-<purpose>.txt, in a virtual environment of its own."""
    requirements = ROOT / f"requirements-{purpose}.txt"

    def install(directory: Path) -> None:
        run(sys.executable, "-m", "venv", directory)
        run(directory / "bin" / "pip", "install", "-q", "-r", requirements)

    digest = hashlib.sha256(requirements.read_bytes() + sys.version.encode()).hexdigest()[:12]
    return cached(f"python-{digest}", install) / "bin" / name


def tpch(scale: str, file_format: str) -> Path:
    """A directory with TPC-H's tables."""

    def generate(directory: Path) -> None:
        run(python_tool("tpchgen-cli"), file_format, "-s", scale, "--output-dir", directory)

    return cached(f"tpch-{scale}-{file_format}", generate)


def tpcds() -> Path:
    """A directory with TPC-DS's tables at scale 1, as Parquet."""

    def generate(directory: Path) -> None:
        run(python_tool("tpcgen-cli", "bench"), "tpcds", "parquet", "--output-dir", directory)

    return cached("tpcds-1-parquet", generate)

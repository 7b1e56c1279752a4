"""Finds or installs the tools that the commands need, under one cache directory."""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "firesteel"
GRADLE_VERSION = "9.3.1"


def run(*command: str | Path, env: Mapping[str, str] | None = None) -> None:
    subprocess.run(command, cwd=ROOT, env={**os.environ, **(env or {})}, check=True)


def cached(name: str, install: Callable[[Path], None]) -> Path:
    """A directory that `install` has filled completely, now or in an earlier run."""
    directory = CACHE / name
    marker = directory / ".complete"
    if not marker.exists():
        print(f"Installing {name} in {CACHE}", flush=True)
        shutil.rmtree(directory, ignore_errors=True)
        CACHE.mkdir(parents=True, exist_ok=True)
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


def system_program(package: str, *names: str) -> None:
    """Sees that one of `names` is on the PATH. Installs it only where that takes no password."""
    if not any(map(shutil.which, names)):
        if os.geteuid() != 0 or not shutil.which("apt-get"):
            raise SystemExit(f"These tests need {names[0]} on the PATH. Install {package}.")
        run("apt-get", "update", "-qq")
        run("apt-get", "install", "-qqy", "--no-install-recommends", package)

"""Builds the library for other machines with Zig: for any Linux, by an old glibc, and for macOS."""

from __future__ import annotations

import os
import shutil
import subprocess
from pathlib import Path

from devtools.toolchain import ROOT, conda, progress, python_tool, run

GLIBC = "2.17"
PROCESSORS = ["x86_64", "aarch64"]
CONDA_RUST = "1.94.0"


def target_of(processor: str) -> str:
    return f"{processor}-unknown-linux-gnu"


def host_target() -> str:
    return subprocess.check_output(["rustc", "--print=host-tuple"], text=True).strip()


def host_processors() -> list[str]:
    """This machine's processor, unless it is not a platform that the jars bundle."""
    return [processor for processor in PROCESSORS if target_of(processor) == host_target()]


def cargo_env(target: str) -> dict[str, str]:
    """The environment in which cargo can build for `target`."""
    path = [str(python_tool("cargo-zigbuild", "build").parent), os.environ["PATH"]]
    standard = ["rustc", "--print=target-libdir", f"--target={target}"]
    output = ROOT / "target"
    if not Path(subprocess.check_output(standard, text=True).strip()).exists():
        if shutil.which("micromamba"):
            names = ["rust", f"rust-std-{host_target()}", f"rust-std-{target}"]
            rust = conda(f"rust-{target}", "--no-deps", *(f"{name}={CONDA_RUST}" for name in names))
            path.insert(0, str(rust / "bin"))
            output /= "conda"  # Two compilers would each rebuild the other's work.
        else:
            run("rustup", "target", "add", target)
    # Flags such as target-cpu=native would make a library that only this machine can run.
    flags = {"CARGO_ENCODED_RUSTFLAGS": "", "CFLAGS": ""}
    return {"PATH": os.pathsep.join(path), "CARGO_TARGET_DIR": str(output), **flags}


def portable_library(processor: str) -> Path:
    target = target_of(processor)
    env = cargo_env(target)
    options = ["-q", "--release", "--locked", f"--target={target}.{GLIBC}"]
    with progress(f"Building the library for {processor}"):
        run("cargo", "zigbuild", *options, env=env)
    library = Path(env["CARGO_TARGET_DIR"]) / target / "release" / "libfiresteel.so"
    run(python_tool("python", "build"), ROOT / "devtools" / "glibc_check.py", GLIBC, library)
    return library


def macos_library(processor: str) -> Path:
    """Zig brings stubs for the system's one library that it needs, so it takes no SDK."""
    target = f"{processor}-apple-darwin"
    env = cargo_env(target)
    with progress(f"Building the library for macOS on {processor}"):
        run("cargo", "zigbuild", "-q", "--release", "--locked", f"--target={target}", env=env)
    return Path(env["CARGO_TARGET_DIR"]) / target / "release" / "libfiresteel.dylib"

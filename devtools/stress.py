"""The checks that take too long for every commit."""

from __future__ import annotations

from devtools.checks import pytest
from devtools.native import host_target
from devtools.packages import build
from devtools.spark import NEWEST
from devtools.toolchain import BUILD, ROOT, cached, run

# Sanitizers need flags that stable Rust has, but keeps behind this switch.
UNSTABLE_RUST = {"RUSTC_BOOTSTRAP": "1"}
CARGO_FUZZ_VERSION = "0.13.1"


def fuzz(minutes: float) -> None:
    """Gives each of the two Rust targets, and the JVM reader, about that long."""
    package = ["cargo-fuzz", "--version", CARGO_FUZZ_VERSION, "--debug", "-q"]
    tool = cached("cargo-fuzz", lambda into: run("cargo", "install", *package, "--root", into))
    work = BUILD / "fuzz"
    for target in ("decode", "round_trip"):
        (work / target).mkdir(parents=True, exist_ok=True)
        places = ["--fuzz-dir", str(ROOT / "tests" / "fuzz"), "--target-dir", str(work / "target")]
        limits = [f"-max_total_time={int(minutes * 60)}", "-timeout=10", "-verbosity=0"]
        options = [*limits, "-print_final_stats=1", f"-artifact_prefix={work}/"]
        command = ["run", *places, target, str(work / target), "--", *options]
        run(tool / "bin" / "cargo-fuzz", *command, env=UNSTABLE_RUST)
    build("stageTests", "stageUpstream")
    pytest([NEWEST], "-k", "FuzzSuite", env={"FIRESTEEL_SEEDS": str(int(minutes * 1500))})


def sanitize() -> None:
    """The store's tests under AddressSanitizer, which also finds leaks."""
    flags = {**UNSTABLE_RUST, "RUSTFLAGS": "-Zsanitizer=address"}
    places = [f"--target={host_target()}", f"--target-dir={BUILD / 'sanitize'}"]
    run("cargo", "test", "--locked", "-q", "--test=store", *places, env=flags)


def soak(minutes: float, selection: str | None) -> None:
    build("stageTests", "stageUpstream")
    env = {"FIRESTEEL_SOAK_MINUTES": str(minutes)}
    pytest([NEWEST], "tests/soak", "-s", "-k", selection or "", env=env)

"""The checks that take too long for every commit."""

from __future__ import annotations

import os
import random
from collections.abc import Sequence

from devtools.checks import pytest
from devtools.ecosystem import run_libraries
from devtools.native import host_target
from devtools.packages import build
from devtools.spark import NEWEST, OLDEST, Spark
from devtools.toolchain import BUILD, ROOT, cached, run

# Sanitizers need flags that stable Rust has, but keeps behind this switch.
UNSTABLE_RUST = {"RUSTC_BOOTSTRAP": "1"}
CARGO_FUZZ_VERSION = "0.13.1"


# The tests of each, which run on new seeds for as long as they are given.
JVM_FUZZERS = {
    "readers": "FuzzSuite or DamagedBatchesSuite",
    "blocks": "ReadersSuite",
    "objects": "StockSerializersSuite",
    "dataframes": "(test_cached_answers_equal_uncached_ones and not files)",
    "files": "(test_cached_answers_equal_uncached_ones and files or FileCacheLocalSuite)",
}
FUZZERS = ["codecs", *JVM_FUZZERS, "tables"]


def fuzz(only: str | None, minutes: float, sparks: Sequence[Spark] | None) -> None:
    if only in (None, "codecs"):
        _fuzz_codecs(minutes)
    tests = [selection for name, selection in JVM_FUZZERS.items() if only in (None, name)]
    first = os.environ.get("FIRESTEEL_FIRST_SEED") or str(random.randrange(10**9))
    print(f"FIRESTEEL_FIRST_SEED={first}", flush=True)
    env = {"FIRESTEEL_FIRST_SEED": first, "FIRESTEEL_FUZZ_MINUTES": str(minutes)}
    if tests:
        build("stageTests", "stageUpstream")
        pytest(sparks or [NEWEST], "-n2", "-rP", "-k", " or ".join(tests), env=env)
    if only in (None, "tables"):
        run_libraries("test_changing_tables", env)


def _fuzz_codecs(minutes: float) -> None:
    package = ["cargo-fuzz", "--version", CARGO_FUZZ_VERSION, "--debug", "-q"]
    tool = cached("cargo-fuzz", lambda into: run("cargo", "install", *package, "--root", into))
    work = BUILD / "fuzz"
    for target in ("decode", "round_trip", "scan"):
        (work / target).mkdir(parents=True, exist_ok=True)
        places = ["--fuzz-dir", str(ROOT / "tests" / "fuzz"), "--target-dir", str(work / "target")]
        limits = [f"-max_total_time={int(minutes * 60)}", "-timeout=10", "-verbosity=0"]
        options = [*limits, "-print_final_stats=1", f"-artifact_prefix={work}/"]
        command = ["run", *places, target, str(work / target), "--", *options]
        run(tool / "bin" / "cargo-fuzz", *command, env=UNSTABLE_RUST)


def sanitize() -> None:
    """The store's tests under AddressSanitizer, which also finds leaks."""
    flags = {**UNSTABLE_RUST, "RUSTFLAGS": "-Zsanitizer=address"}
    places = [f"--target={host_target()}", f"--target-dir={BUILD / 'sanitize'}"]
    run("cargo", "test", "--locked", "-q", "--test=store", *places, env=flags)


def soak(minutes: float, selection: str | None) -> None:
    build("stageTests", "stageUpstream")
    env = {"FIRESTEEL_SOAK_MINUTES": str(minutes)}
    sampled = f"--sampled={OLDEST}"
    chosen = ["tests/soak", "tests/spark", "-m", "slow", "-k", selection or ""]
    pytest([OLDEST, NEWEST], sampled, *chosen, "-s", env=env)

"""Runs Firesteel wherever docs/install.md says that it runs."""

from __future__ import annotations

import shutil

from devtools import native, packages, programs
from devtools.checks import pytest
from devtools.spark import NEWEST, OLDEST, Spark
from devtools.toolchain import BUILD, conda, run

# The first and the latest patch release of each line.
JDKS = {
    "3.5.0": ["8"],
    OLDEST.version: ["11", "17"],
    "4.0.0": ["17"],
    "4.0.5": ["17", "21"],
    "4.1.0": ["17"],
    "4.1.4": ["17", "21"],
    "4.2.0": ["17"],
    "4.2.1": ["17", "21", "25"],
    NEWEST.version: ["17", "21", "25"],
}
# The suites that depend most on the JDK, and on Spark's internals.
FOR_EACH_JDK = "ObjectsSuite or CollectionsSuite or GoldenSuite or PathsSuite or StockSerializers"
FOR_EACH_SPARK = (
    "LevelsSuite or FaultsSuite or TypesSuite or FileVectorsSuite or CountsSuite or PlansSuite or "
    "PushShuffleSuite or FileCacheSuite or FileCacheKeySuite or FirstReadSuite or test_connect or "
    "NativeScanSuite or AskSparkSuite or JoinsSuite or PacksSuite or test_differential or "
    "StatisticsSuite or AutomaticSuite or test_arrow"
)
# The least that the jars promise to run on: no SSE4 or AVX, and Armv8.0.
BASELINES = {"x86_64": ("qemu64", "linux-64"), "aarch64": ("cortex-a53", "linux-aarch64")}


def _versions() -> None:
    pytest([*map(Spark, JDKS)], "-n2", "tests/matrix/test_linkage.py")
    cells = [Spark(version, java) for version, releases in JDKS.items() for java in releases]
    pytest(cells, "-n2", "tests/matrix/test_tour.py")
    # The tests of the serializer have records, which older JDKs cannot load.
    newest = {(cell.line, cell.java): cell for cell in cells if cell.java not in ("8", "11")}
    pytest([*newest.values()], "-n2", "-k", FOR_EACH_JDK)
    sparks = [Spark(version, java[-1]) for version, java in JDKS.items()]
    pytest(sparks, "-n2", "tests/spark", "tests/matrix/test_connect.py", "-k", FOR_EACH_SPARK)


def _clusters() -> None:
    pytest([OLDEST, NEWEST], "tests/matrix/test_clusters.py", "-s")


def _sources() -> None:
    pytest([OLDEST, NEWEST], "tests/matrix/test_file_sources.py")


def _packages() -> None:
    pytest([OLDEST, NEWEST], "tests/matrix/test_packages.py")


def _setups() -> None:
    pytest([NEWEST], "-n2", "tests/matrix/test_machines.py", "tests/matrix/test_beside_plugins.py")


def _clients() -> None:
    pytest([OLDEST, NEWEST], "-n2", "tests/matrix/test_thrift.py", "tests/matrix/test_connect.py")


def _history() -> None:
    pytest([OLDEST, NEWEST], "-n2", "tests/matrix/test_history.py")


def _processors() -> None:
    """The Rust tests under qemu, on the oldest glibc. Each reads what the other has written."""
    exchange = BUILD / "interchange"
    shutil.rmtree(exchange, ignore_errors=True)
    exchange.mkdir()
    shared = {"FIRESTEEL_INTERCHANGE": str(exchange)}
    here = ["cargo", "test", "-q", "--locked", "--test=codec", "any_processor"]
    run(*here, env=shared)
    for processor, (model, platform) in BASELINES.items():
        target = native.target_of(processor)
        runner = _emulator(processor, model, platform)
        env = {**native.cargo_env(target), **shared}
        env[f"CARGO_TARGET_{target.upper().replace('-', '_')}_RUNNER"] = runner
        # The tests of resident memory would measure the emulator's.
        tests = ["--lib", "--test=codec", "--test=store", "--test=policy"]
        options = ["-q", "--locked", f"--target={target}.{native.GLIBC}", *tests]
        run("cargo-zigbuild", "test", *options, env=env)
    run(*here, env=shared)


def _emulator(processor: str, model: str, platform: str) -> str:
    glibc = conda(f"glibc-{processor}", "--no-deps", f"sysroot_{platform}={native.GLIBC}")
    root = glibc / f"{processor}-conda-linux-gnu" / "sysroot"
    return f"{programs.qemu(processor)} -cpu {model} -L {root} -E LD_LIBRARY_PATH={root}/lib64"


PARTS = {
    "versions": _versions,
    "clusters": _clusters,
    "sources": _sources,
    "packages": _packages,
    "setups": _setups,
    "clients": _clients,
    "history": _history,
    "processors": _processors,
}


def run_parts(only: str | None) -> None:
    packages.dist("stageTests", "stageUpstream", "stageYarn", for_all=True)
    for name in [only] if only else PARTS:
        PARTS[name]()

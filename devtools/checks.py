"""Linters, formatters and tests."""

from __future__ import annotations

import subprocess
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from devtools import programs, quick_jvm
from devtools.packages import LINES, build
from devtools.spark import NEWEST, OLDEST, Spark
from devtools.toolchain import ROOT, gradle, python_tool, run, tpch

SUITES = sorted(ROOT.glob("tests/jvm/scala/dev/firesteel/*/**/*Suite.scala"))
CRATES = [f"--manifest-path={ROOT / crate / 'Cargo.toml'}" for crate in (".", "tests/fuzz")]


def format_sources() -> None:
    for crate in CRATES:
        run("cargo", "fmt", crate)
    gradle("scalafmt", "javafmt")
    run(python_tool("ruff"), "check", "--fix-only", "-q")
    run(python_tool("ruff"), "format", "-q")


def lint() -> None:
    """scalac's and javac's own lints fail every build."""
    for crate in CRATES:
        run("cargo", "fmt", crate, "--check")
        clippy = ["--locked", "--all-targets", "-q", f"--target-dir={ROOT / 'target'}"]
        run("cargo", "clippy", crate, *clippy, "--", "-D", "warnings")
    gradle("-Pcheck", "scalafmt", "javafmt")
    run(python_tool("ruff"), "check", "-q")
    run(python_tool("ruff"), "format", "--check", "-q")
    run(python_tool("mypy"))


def test(sparks: Sequence[Spark], selection: str | None) -> None:
    def prepare() -> None:
        _install(sparks or [OLDEST])
        for spark in sparks or [OLDEST, NEWEST]:
            quick_jvm.archive_classes(spark)

    with ThreadPoolExecutor() as background:  # Each of the two leaves a core idle much of the time.
        prepared = background.submit(prepare)
        build("stageTests", "stageUpstream", "stageJmh")
        prepared.result()
    if selection is None:
        with ThreadPoolExecutor() as background:
            tested = background.submit(run, "cargo", "test", "--locked", "-q")
            lint()
            tested.result()
    sampled = [] if sparks else [f"--sampled={OLDEST}"]
    chosen = ["-k", selection] if selection else ["-m", "not slow"]
    pytest(sparks or [OLDEST, NEWEST], *sampled, "-n2", *chosen)


def test_one(sparks: Sequence[Spark], name: str, selection: str | None) -> None:
    """A Scala suite needs only its own line's jar. A file of Python tests may need both."""
    suites = {source.stem for source in SUITES}
    files = {source.stem: source for source in ROOT.glob("tests/spark/test_*.py")}
    name = Path(name).stem
    if name not in {*suites, *files}:
        known = ", ".join(sorted({*suites, *files}))
        raise SystemExit(f"There is no suite called {name}. There are: {known}")
    sparks = sparks or [NEWEST]
    lines = sorted({spark.line for spark in sparks})
    stages = [f":{line}:{task}" for line in lines for task in ("stageTests", "stageUpstream")]
    build(*stages, lines=lines if name in suites else LINES)
    cases = [f"{files['test_suites']}::test_suite[{spark}-{name}]" for spark in sparks]
    chosen = ["-rP", *cases] if name in suites else ["-n2", str(files[name])]
    pytest(sparks, *chosen, "-k", selection or "")


def _install(sparks: Sequence[Spark]) -> None:
    for spark in {*sparks, NEWEST}:
        spark.install()
    tpch("0.01", "parquet")
    programs.chromium()


def pytest(sparks: Sequence[Spark], *arguments: str, env: Mapping[str, str] | None = None) -> None:
    _install(sparks)  # Before any workers start, since they would race to do it.
    versions = [f"--spark={spark}" for spark in sparks]
    run(python_tool("pytest"), *versions, *arguments, env=env)


def upstream(selection: str | None) -> None:
    build("stageTests", "stageUpstream")
    pytest([OLDEST, NEWEST], "tests/upstream", "-s", "-k", selection or "")


def generated_pages() -> dict[Path, str]:
    """The pages of the manual that the code prints."""
    classpath = f"{NEWEST.jar}:{NEWEST.home}/jars/*"
    printers = {"settings.md": "conf.Settings", "functions.md": "sql.program.FunctionsPage"}
    return {
        ROOT / "docs" / page: subprocess.check_output(
            ["java", "-cp", classpath, f"dev.firesteel.{printer}"], text=True
        )
        for page, printer in printers.items()
    }


def write_docs() -> None:
    build()
    for page, text in generated_pages().items():
        page.write_text(text)
    run(python_tool("python", "docs"), "-m", "devtools.charts", ROOT / "docs")

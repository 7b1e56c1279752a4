"""The command line of `./dev`."""

from __future__ import annotations

import argparse
import subprocess
from pathlib import Path

from devtools import bench, checks, ecosystem, matrix, packages, stress
from devtools.demo import run_demo
from devtools.spark import NEWEST, Spark


def _dist(options: argparse.Namespace) -> None:
    packages.dist(for_all=options.all)
    print(*sorted(packages.DIST.iterdir()), sep="\n")


def _test(options: argparse.Namespace) -> None:
    if options.name:
        checks.test_one(options.spark or [], options.name, options.k)
    else:
        checks.test(options.spark or [], options.k)


def _bench(options: argparse.Namespace) -> None:
    packages.build(f":{options.spark.line}:stageJmh")
    for name in [options.suite] if options.suite else bench.SUITES:
        bench.SUITES[name](options.spark, options.only)


def parser() -> argparse.ArgumentParser:
    commands = argparse.ArgumentParser(
        "./dev", description="Builds, tests and measures Firesteel, and installs what that needs."
    )
    add = commands.add_subparsers(required=True, metavar="COMMAND").add_parser

    demo = add("demo", help="compare one job on stock Spark and on Firesteel")
    demo.add_argument("--input", type=Path, help="your own Parquet or CSV file, or directory")
    demo.set_defaults(act=lambda options: run_demo(options.spark, options.input))

    test = add("test", help="run the linters and all tests")
    test.add_argument("name", nargs="?", help="only this suite, such as TypesSuite or test_install")
    test.add_argument("-k", metavar="PATTERN", help="only the Spark tests that match, as in pytest")
    test.add_argument("--spark", type=Spark.parse, action="append", metavar="VERSION")
    test.set_defaults(act=_test)

    upstream = add("upstream", help="run Spark's own test suites with Firesteel on")
    upstream.add_argument("-k", metavar="PATTERN", help="only the suites that match, as in pytest")
    upstream.set_defaults(act=lambda options: checks.upstream(options.k))

    everywhere = add("matrix", help="test each Spark, JDK, cluster manager, package and processor")
    everywhere.add_argument("part", nargs="?", choices=matrix.PARTS)
    everywhere.set_defaults(act=lambda options: matrix.run_parts(options.part))

    libraries = add("ecosystem", help="run Delta Lake, Iceberg and other libraries with Firesteel")
    libraries.add_argument("-k", metavar="PATTERN", help="only the jobs that match, as in pytest")
    libraries.set_defaults(act=lambda options: ecosystem.run_libraries(options.k))

    fuzz = add("fuzz", help="fuzz the readers, and compare random jobs and objects with Spark's")
    fuzz.add_argument("part", nargs="?", choices=stress.FUZZERS)
    fuzz.add_argument("--minutes", type=float, default=3, help="for each target")
    fuzz.add_argument("--spark", type=Spark.parse, action="append", metavar="VERSION")
    fuzz.set_defaults(act=lambda options: stress.fuzz(options.part, options.minutes, options.spark))

    soak = add("soak", help="run the long and the heavy tests")
    soak.add_argument("--minutes", type=float, default=20, help="of random work and faults")
    soak.add_argument("-k", metavar="PATTERN", help="only the tests that match, as in pytest")
    soak.set_defaults(act=lambda options: stress.soak(options.minutes, options.k))

    sanitize = add("sanitize", help="run the store's tests under a sanitizer")
    sanitize.set_defaults(act=lambda _: stress.sanitize())

    measure = add("bench", help="run benchmarks; keep the machine otherwise idle")
    measure.add_argument("suite", nargs="?", choices=bench.SUITES)
    measure.add_argument("only", nargs="*", help="the shapes or tables to run")
    measure.set_defaults(act=_bench)

    for command in (demo, measure):
        command.add_argument("--spark", type=Spark.parse, default=NEWEST, metavar="VERSION")

    publish = add("publish", help="put the jars into a Maven repository on this machine")
    publish.add_argument("directory", nargs="?", type=Path, default=Path.home() / ".m2/repository")
    publish.set_defaults(act=lambda options: packages.publish(options.directory))

    dist = add("dist", help="build the jars, wheel and library into build/dist")
    dist.add_argument("--all", action="store_true", help="for every platform, not just this one")
    dist.set_defaults(act=_dist)
    add("lint", help="run the linters").set_defaults(act=lambda _: checks.lint())
    add("format", help="format all sources").set_defaults(act=lambda _: checks.format_sources())
    add("docs", help="regenerate the pages of settings and functions, and the charts").set_defaults(
        act=lambda _: checks.write_docs()
    )
    return commands


def main() -> None:
    options = parser().parse_args()
    try:
        options.act(options)
    except subprocess.CalledProcessError as failure:
        raise SystemExit(f"{Path(failure.cmd[0]).name} failed") from None
    except FileNotFoundError as missing:
        raise SystemExit(
            f"{missing.filename} is missing; see the README for what to install"
        ) from None

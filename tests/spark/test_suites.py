"""Runs the Scala suites. Those that need the same kind of Spark share a JVM, one after another."""

import os
import re

import pytest

from devtools.spark import Spark
from devtools.toolchain import ROOT

SUITES = sorted(ROOT.glob("tests/jvm/scala/dev/firesteel/*/*Suite.scala"))
# Each fuzzer runs for as long as it is told to, so they do better side by side.
IS_FUZZING = "FIRESTEEL_FUZZ_MINUTES" in os.environ


def kind_of(suite):
    if IS_FUZZING:
        return suite.stem
    parent = re.search(rf"class {suite.stem}\s+extends (\w+\(?)", suite.read_text())[1]
    kinds = {
        "ClusterSuite": "shared cluster",
        "ClusterSuite(": "own cluster",
        "SparkSuite": "local",
    }
    return kinds.get(parent, "no context")


def pytest_generate_tests(metafunc):
    def case(version, suite):
        jvm = pytest.mark.xdist_group(f"{version} {kind_of(suite)}".replace(" ", "_"))
        return pytest.param(Spark.parse(version), suite, id=f"{version}-{suite.stem}", marks=jvm)

    versions = metafunc.config.getoption("spark")
    metafunc.parametrize("spark, suite", [case(v, suite) for v in versions for suite in SUITES])


@pytest.fixture(scope="module")
def outcomes():
    """By Spark and suite. The first test of a JVM runs all that were selected for it."""
    return {}


def test_suite(request, outcomes, launcher, spark, suite):
    if (spark, suite) not in outcomes:
        jvm = request.node.get_closest_marker("xdist_group")
        together = [
            item.callspec.params["suite"]
            for item in request.session.items
            if item.get_closest_marker("xdist_group") == jvm
        ]
        ran = launcher.scala_suites(together, timeout=None if IS_FUZZING else 1500)
        outcomes.update({(spark, source): outcome for source, outcome in ran.items()})
    outcomes[spark, suite].check()

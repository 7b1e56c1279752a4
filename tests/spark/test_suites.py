"""Runs the Scala suites. Those that need the same kind of Spark share a JVM, one after another."""

import os
import re

import pytest

from devtools.checks import SUITES
from devtools.spark import Spark

# Each fuzzer runs for as long as it is told to, so they do better side by side.
IS_FUZZING = "FIRESTEEL_FUZZ_MINUTES" in os.environ


def base_of(suite):
    return re.search(rf"class {suite.stem}\s+extends (\w+\(?)", suite.read_text())[1]


def jvm_of(suite, is_sampled):
    if IS_FUZZING:
        return suite.stem
    return "cluster" if is_sampled or base_of(suite).startswith("ClusterSuite") else "local"


def pytest_generate_tests(metafunc):
    def case(version, suite):
        is_sampled = version == metafunc.config.getoption("sampled")
        jvm = pytest.mark.xdist_group(f"{version}_{jvm_of(suite, is_sampled)}")
        return pytest.param(Spark.parse(version), suite, id=f"{version}-{suite.stem}", marks=jvm)

    versions = metafunc.config.getoption("spark")
    # By base class, so that those that share a cluster come one after another.
    suites = sorted(SUITES, key=base_of)
    metafunc.parametrize("spark, suite", [case(v, suite) for v in versions for suite in suites])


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

"""Runs each Scala suite."""

import os

import pytest

from devtools.toolchain import ROOT

SUITES = sorted(ROOT.glob("tests/jvm/scala/dev/firesteel/*/*Suite.scala"))


@pytest.mark.parametrize("suite", SUITES, ids=lambda source: source.stem)
def test_suite(launcher, suite):
    # Fuzzers run for as long as they are told to.
    limit = None if "FIRESTEEL_FUZZ_MINUTES" in os.environ else 1500
    print(launcher.scala_suite(suite, timeout=limit))

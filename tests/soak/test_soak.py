"""Runs the Scala suites that take too much time or memory for every commit."""

import pytest

from devtools.toolchain import ROOT

SOAKS = sorted(ROOT.glob("tests/jvm/scala/dev/firesteel/*/*Soak.scala"))


@pytest.mark.parametrize("suite", SOAKS, ids=lambda source: source.stem)
def test_soak(launcher, suite):
    launcher.scala_suites([suite], {"spark.driver.memory": "5g"}, timeout=None)[suite].check()

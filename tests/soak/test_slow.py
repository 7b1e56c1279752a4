"""Runs the tests that the Scala suites tag as `Slow`."""

import pytest

from devtools.checks import SUITES


@pytest.mark.parametrize(
    "suite", [s for s in SUITES if ", Slow)" in s.read_text()], ids=lambda s: s.stem
)
def test_slow(launcher, suite):
    launcher.scala_suites([suite], slow=True)[suite].check()

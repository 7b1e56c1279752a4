"""Cached DataFrames against uncached ones, and Python functions next to a cache."""

import re

from devtools.toolchain import ROOT

DIFFERENTIAL = ROOT / "tests" / "differential"


def test_cached_answers_equal_uncached_ones(spark, launcher):
    conf = {
        "spark.master": "local[2]",
        "spark.driver.memory": "2g",
        "spark.submit.pyFiles": DIFFERENTIAL / "plans.py",
    }
    jars = [spark.jar, *spark.staged("tests").glob("*.jar")]
    env = {"FIRESTEEL_TEST_LOG_LEVEL": "off"}
    output = launcher.submit(DIFFERENTIAL / "compare.py", conf, jars, env=env, timeout=None)
    print(spark, *re.findall(r"COUNTS (.*)", output))


def test_python_functions_on_a_cache(launcher):
    conf = {"spark.master": "local-cluster[1,1,1024]"}
    assert "The answers are right" in launcher.submit("python_functions.py", conf, timeout=300)

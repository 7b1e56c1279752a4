"""Cached DataFrames against uncached ones, and Python functions next to a cache."""

import re

import pytest

from devtools.toolchain import ROOT

DIFFERENTIAL = ROOT / "tests" / "differential"
ON_CLUSTER = ["packs", "sessions"]
SLOW = ["files", "arrow", "readers", *ON_CLUSTER]


@pytest.mark.parametrize(
    "check",
    ["plans", "computing", *(pytest.param(check, marks=pytest.mark.slow) for check in SLOW)],
)
def test_cached_answers_equal_uncached_ones(spark, driver, check):
    conf = {
        "spark.master": "local-cluster[2,1,1024]" if check in ON_CLUSTER else "local[2]",
        "spark.deploy.maxExecutorRetries": "-1",
        "spark.firesteel.findings.minTime": "1ms",
        "spark.log.level": "OFF",
        "spark.submit.pyFiles": DIFFERENTIAL / "plans.py",
    }
    output = driver.submit(DIFFERENTIAL / "compare.py", conf, [check], timeout=None)
    print(spark, check, *re.findall(r"COUNTS (.*)", output))


def test_arrow_batches_from_a_cache(driver):
    conf = {"spark.master": "local-cluster[1,2,1024]", "spark.driver.maxResultSize": "20m"}
    assert "The answers are equal" in driver.submit("into_python.py", conf, [DIFFERENTIAL])


def test_python_functions_on_a_cache(driver):
    conf = {"spark.master": "local-cluster[1,1,1024]"}
    assert "The answers are right" in driver.submit("python_functions.py", conf, timeout=300)


def test_automatic_caching_from_python(driver):
    conf = {"spark.master": "local-cluster[1,1,1024]", "spark.firesteel.findings.minTime": "1ms"}
    assert "The answers are right" in driver.submit("python_automatic.py", conf, timeout=300)


def test_pyspark_reader_with_kept_schemas(driver):
    driver.launcher.expect_warnings("did not keep all of")
    assert "The answers are right" in driver.submit("python_schemas.py", timeout=300)

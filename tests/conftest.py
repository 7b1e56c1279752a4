import socket
from contextlib import ExitStack
from functools import cache

import pytest
from launching import Launcher, SharedDriver
from playwright.sync_api import sync_playwright

from devtools.programs import chromium
from devtools.spark import Spark

SAMPLE = ["LevelsSuite", "ObjectsSuite", "GoldenSuite", "test_pyspark_dataframes"]
# What depends most on the release of Scala.
SAMPLE += ["AwkwardSuite", "StockSerializersSuite"]
# And on the planner of its release of Spark.
SAMPLE += ["PacksSuite"]
# It has a way of its own on Spark 3.
SAMPLE += ["test_pyspark_reader"]
QUIET_BROWSER = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


def pytest_addoption(parser):
    parser.addoption("--spark", action="append", default=[], help="a Spark version to test on")
    parser.addoption("--sampled", help="a version that runs only the main tests")


def pytest_generate_tests(metafunc):
    # A module with a hook of its own pairs the versions with its cases itself.
    if "spark" in metafunc.fixturenames and not hasattr(metafunc.module, "pytest_generate_tests"):
        versions = metafunc.config.getoption("spark")
        metafunc.parametrize("spark", [*map(Spark.parse, versions)], ids=versions)


@pytest.hookimpl(tryfirst=True)  # Before xdist reads the groups.
def pytest_collection_modifyitems(config, items):
    def is_left_out(item):
        is_sampled = f"[{config.getoption('sampled')}" in item.nodeid
        return is_sampled and not any(name in item.nodeid for name in SAMPLE)

    items[:] = [item for item in items if not is_left_out(item)]
    for item in items:
        if item.path.parent.name == "soak":
            item.add_marker(pytest.mark.slow)
        if "driver" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group(f"{item.callspec.params['spark']}_driver"))


@pytest.fixture
def launcher(spark, tmp_path):
    launcher = Launcher(spark, tmp_path)
    yield launcher
    assert launcher.take_unexpected_warnings() == []


@pytest.fixture(scope="session")
def drivers(tmp_path_factory):
    with ExitStack() as running:

        @cache
        def driver_of(spark):
            launcher = Launcher(spark, tmp_path_factory.mktemp("driver"))
            return running.enter_context(SharedDriver(launcher).running())

        yield driver_of


@pytest.fixture
def driver(spark, drivers):
    """For a job that needs no JVM of its own, which is most of the cost of a short one."""
    driver = drivers(spark)
    yield driver
    assert driver.launcher.take_unexpected_warnings() == []


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium(), args=QUIET_BROWSER)
        yield browser.new_page(viewport={"width": 1400, "height": 900})
        browser.close()


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as unused:
        return unused.getsockname()[1]

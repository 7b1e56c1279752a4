import json
import re
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from devtools.spark import FIRESTEEL, Spark
from devtools.toolchain import ROOT, tpch

JOBS = Path(__file__).parent / "spark" / "jobs"
SCALA = Path(__file__).parent / "jvm" / "scala"
# These JVMs are short-lived, and the optimising compiler would take half of their time.
QUICK_JVMS = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
LOGGING = f"-Dlog4j2.configurationFile={JOBS.with_name('log4j2.properties')}"
JVM_OPTIONS = {"JAVA_TOOL_OPTIONS": f"{QUICK_JVMS} {LOGGING}"}
SAMPLE = ["LevelsSuite", "ObjectsSuite", "GoldenSuite", "test_pyspark_frames"]
# What depends most on the release of Scala.
SAMPLE += ["AwkwardSuite", "StockSerializersSuite"]


def pytest_addoption(parser):
    parser.addoption("--spark", action="append", default=[], help="a Spark version to test on")
    parser.addoption("--sampled", help="a version that runs only the main tests")


def pytest_generate_tests(metafunc):
    if "spark" in metafunc.fixturenames:
        versions = metafunc.config.getoption("spark")
        metafunc.parametrize("spark", [*map(Spark.parse, versions)], ids=versions)


def pytest_collection_modifyitems(config, items):
    def is_left_out(item):
        is_sampled = f"[{config.getoption('sampled')}" in item.nodeid
        return is_sampled and not any(name in item.nodeid for name in SAMPLE)

    items[:] = [item for item in items if not is_left_out(item)]


class Launcher:
    """Starts Spark's programs as a user would, in a directory of their own."""

    def __init__(self, spark, directory):
        self.spark = spark
        self.directory = directory
        self.warnings = directory / "warnings.log"
        self.expected_warnings = []
        self.env = {**spark.env, **JVM_OPTIONS, "FIRESTEEL_TEST_WARNINGS": str(self.warnings)}
        modules = [spark.home.parent, *spark.home.glob("python/lib/py4j*.zip")]
        self.python_path = {"PYTHONPATH": ":".join(map(str, modules))}

    def expect_warnings(self, *parts):
        self.expected_warnings += parts

    def unexpected_warnings(self):
        """What any JVM logged and carried on from, as log4j2.properties selects it."""
        text = self.warnings.read_text(errors="replace") if self.warnings.exists() else ""
        entries = filter(None, re.split(r"(?m)^WARNING: ", text))
        return [entry for entry in entries if not any(p in entry for p in self.expected_warnings)]

    def run(self, command, stdin=None, env=None, succeeds=True, timeout=1500):
        result = subprocess.run(
            command,
            cwd=self.directory,
            env={**self.env, **(env or {})},
            input=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=timeout,
        )
        (self.directory / "output.log").write_text(result.stdout)
        if (result.returncode == 0) != succeeds:
            pytest.fail(f"{self.directory}/output.log ends:\n{result.stdout[-6000:]}", False)
        return result.stdout

    @contextmanager
    def serving(self, name, command, ready):
        """Runs a server, from the moment that its log says `ready`."""
        log = self.directory / f"{name}.log"
        env = {**self.env, "FIRESTEEL_TEST_LOG_LEVEL": "info"}
        with (
            log.open("w") as output,
            subprocess.Popen(
                command, cwd=self.directory, env=env, stdout=output, stderr=output
            ) as server,
        ):
            try:
                deadline = time.time() + 180
                while ready not in log.read_text():
                    assert server.poll() is None and time.time() < deadline, log.read_text()
                    time.sleep(0.2)
                yield
            finally:
                server.terminate()

    def tour(self, conf, *options, mebibytes=0):
        """Runs Tour.scala on two executors, and returns what it saw. `options` bring the jar."""
        result, staged = self.directory / "tour.json", self.spark.staged("tests")
        job = ["--class", "dev.firesteel.Tour", staged / "tests.jar", result, str(mebibytes)]
        options = options or ["--jars", self.spark.jar]
        self.run(self.spark.command("spark-submit", {**FIRESTEEL, **conf}, *options, *job))
        return json.loads(result.read_text())

    def submit(self, job, conf=None, jars=None, arguments=(), **options):
        conf = {"spark.master": "local[1]", **FIRESTEEL, **(conf or {})}
        jars = ",".join(map(str, jars or [self.spark.jar]))
        application = ["--jars", jars, JOBS / job, *arguments]
        return self.run(self.spark.command("spark-submit", conf, *application), **options)

    def scala_suite(self, source, conf=None, prefix=(), **options):
        """Through spark-submit, so that classes load as they do for users."""
        staged = self.spark.staged("tests")
        jars = [self.spark.jar, *(jar for jar in staged.glob("*.jar") if jar.name != "tests.jar")]
        java = f"-Djava.io.tmpdir={self.directory}"
        conf = {"spark.driver.memory": "3g", "spark.driver.extraJavaOptions": java, **(conf or {})}
        suite = ".".join(source.relative_to(SCALA).with_suffix("").parts)
        runner = [
            "--class",
            "org.scalatest.tools.Runner",
            staged / "tests.jar",
            "-oWD",
            "-s",
            suite,
        ]
        command = self.spark.command(
            "spark-submit", conf, "--jars", ",".join(map(str, jars)), *runner
        )
        upstream = self.spark.staged("upstream")
        env = {
            # The suites fail tasks on purpose, so only their own report is shown.
            "FIRESTEEL_TEST_LOG_LEVEL": "off",
            "GOLDEN_DIR": str(ROOT / "tests" / "golden"),
            "TPCH_DIR": str(tpch("0.01", "parquet")),
            "SPARK_SQL_TESTS_JAR": str(next(upstream.glob("spark-sql_*-tests.jar"))),
        }
        output = self.run([*prefix, *command], env=env, **options)
        assert "All tests passed" in output
        return output


@pytest.fixture
def launcher(spark, tmp_path):
    launcher = Launcher(spark, tmp_path)
    yield launcher
    assert launcher.unexpected_warnings() == []


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as unused:
        return unused.getsockname()[1]

"""Starts Spark's programs for the tests."""

import json
import re
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import pytest

from devtools import quick_jvm
from devtools.spark import FIRESTEEL
from devtools.toolchain import ROOT, python_tool, tpch

JOBS = Path(__file__).parent / "spark" / "jobs"
SCALA = Path(__file__).parent / "jvm" / "scala"
LOGGING = f"-Dlog4j2.configurationFile={JOBS.with_name('log4j2.properties')}"


class Launcher:
    """Starts Spark's programs as a user would, in a directory of their own."""

    def __init__(self, spark, directory):
        self.spark = spark
        self.directory = directory
        self.warnings = directory / "warnings.log"
        self.expected_warnings = []
        self.env = {
            **spark.env,
            "JAVA_TOOL_OPTIONS": f"{quick_jvm.options(spark)} {LOGGING}",
            "FIRESTEEL_TEST_WARNINGS": str(self.warnings),
        }
        modules = [spark.home.parent, *spark.home.glob("python/lib/py4j*.zip")]
        self.python_path = {"PYTHONPATH": ":".join(map(str, modules))}

    def expect_warnings(self, *parts):
        self.expected_warnings += parts

    def take_unexpected_warnings(self):
        """What any JVM logged and carried on from, as log4j2.properties selects it."""
        text = self.warnings.read_text(errors="replace") if self.warnings.exists() else ""
        self.warnings.write_text("")
        entries = filter(None, re.split(r"(?m)^WARNING: ", text))
        expected, self.expected_warnings = self.expected_warnings, []
        return [entry for entry in entries if not any(part in entry for part in expected)]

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
        if succeeds is not None and (result.returncode == 0) != succeeds:
            pytest.fail(f"{self.directory}/output.log ends:\n{result.stdout[-6000:]}", False)
        return result.stdout

    @contextmanager
    def serving(self, name, command, ready, level="info"):
        """Runs a server, from the moment that its log says `ready`."""
        log = self.directory / f"{name}.log"
        env = {**self.env, "FIRESTEEL_TEST_LOG_LEVEL": level}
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

    def scala_suites(self, sources, conf=None, slow=False, **options):
        """In one JVM from spark-submit, so that classes load as they do for users.

        Runs either the tests that are tagged `Slow`, or all the others.
        """
        staged = self.spark.staged("tests")
        jars = [self.spark.jar, *(jar for jar in staged.glob("*.jar") if jar.name != "tests.jar")]
        java = f"-Djava.io.tmpdir={self.directory}"
        conf = {"spark.driver.memory": "3g", "spark.driver.extraJavaOptions": java, **(conf or {})}
        names = {s: ".".join(s.relative_to(SCALA).with_suffix("").parts) for s in sources}
        runner = ["--class", "org.scalatest.tools.Runner", staged / "tests.jar"]
        runner += ["-oWD", "-u", self.directory, "-n" if slow else "-l", "slow"]
        runner += [word for name in names.values() for word in ("-s", name)]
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
        output = self.run(command, env=env, succeeds=None, **options)
        return {
            source: SuiteOutcome(name, self.directory, output) for source, name in names.items()
        }


class SharedDriver:
    """One driver's JVM, in which PySpark jobs take turns, as after `spark.stop()` in a notebook.

    Each job has a Python process and a context of its own.
    """

    def __init__(self, launcher):
        self.launcher = launcher
        self.directory = launcher.directory

    @contextmanager
    def running(self):
        spark = self.launcher.spark
        jars = ",".join(map(str, [spark.jar, *spark.staged("tests").glob("*.jar")]))
        application = ["--jars", jars, "--py-files", spark.jar, JOBS / "lend_driver.py"]
        command = spark.command("spark-submit", {"spark.driver.memory": "2g"}, *application)
        with self.launcher.serving("driver", command, "The driver is lent", level="warn"):
            yield self

    def submit(self, job, conf=None, arguments=(), **options):
        """Returns what the job and the JVM wrote."""
        given = {"spark.master": "local[1]", "spark.jars": self.launcher.spark.jar, **FIRESTEEL}
        settings = json.dumps({**given, "spark.log.level": "WARN", **(conf or {})}, default=str)
        env = json.loads((self.directory / "gateway.json").read_text())
        command = [python_tool("python"), JOBS / "borrow_driver.py", JOBS / job, settings]
        command += arguments
        with (self.directory / "driver.log").open(errors="replace") as log:
            log.read()
            return self.launcher.run(command, env=env, **options) + log.read()


class SuiteOutcome:
    """One Scala suite's part of a run."""

    def __init__(self, name, directory, output):
        self.results, self.log = directory / f"TEST-{name}.xml", directory / "output.log"
        own = re.search(rf"(?ms)^{name.split('.')[-1]}:$.*?(?=^\w+(Suite|Soak):$|\Z)", output)
        self.text = own[0] if own and self.results.exists() else output[-6000:]
        # A JVM that crashes as it ends, or a suite that cannot start, leaves no failed test.
        self.is_sound = "All tests passed" in output or bool(re.search(r"TESTS? FAILED", output))
        self.is_sound &= not re.search(r"ABORTED|A fatal error has been detected", output)

    def check(self):
        print(self.text)
        if not (self.is_sound and self.results.exists()):
            pytest.fail(f"the run was cut short; see {self.log}", False)
        counts = ElementTree.parse(self.results).getroot().attrib
        if counts["tests"] == "0" or (counts["failures"], counts["errors"]) != ("0", "0"):
            pytest.fail(f"{counts['failures']} of {counts['tests']} failed; see {self.log}", False)

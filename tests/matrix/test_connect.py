"""A real Spark Connect server, and Python clients of it."""

import pytest

from devtools.spark import FIRESTEEL
from devtools.toolchain import ROOT, python_tool


@pytest.fixture
def server(spark, launcher, port, request):
    if spark.line == "spark3":
        pytest.skip("Spark 3.5 does not ship the Connect server")
    conf = {
        **FIRESTEEL,
        "spark.master": "local-cluster[1,2,1024]",
        "spark.firesteel.findings.minTime": "1ms",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
        **getattr(request, "param", {}),
    }
    main = ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"]
    command = spark.command("spark-submit", conf, "--jars", spark.jar, *main)
    with launcher.serving("server", command, "Spark Connect server started"):
        yield f"sc://127.0.0.1:{port}"


def test_each_session_has_its_own_classes_and_the_report(spark, launcher, server):
    job = ROOT / "tests/spark/jobs/connect_sessions.py"
    command = [python_tool("python"), job, server, spark.staged("tests") / "tests.jar"]
    env = {"PYTHONPATH": f"{launcher.python_path['PYTHONPATH']}:{spark.jar}"}
    assert "2 loaders, 4 misses" in launcher.run(command, env=env, timeout=120)


@pytest.mark.parametrize("server", [{"spark.firesteel.idleTimeout": "25s"}], indirect=True)
def test_the_python_package(spark, launcher, server):
    launcher.expect_warnings("nothing to warm")
    env = {"PYTHONPATH": f"{launcher.python_path['PYTHONPATH']}:{spark.jar}"}
    command = [python_tool("python"), ROOT / "tests/spark/jobs/connect_calls.py", server]
    assert "All is as expected" in launcher.run(command, env=env, timeout=300)


def test_automatic_caches_serve_a_session_and_go_with_it(spark, launcher, server):
    env = {"PYTHONPATH": f"{launcher.python_path['PYTHONPATH']}:{spark.jar}"}
    command = [python_tool("python"), ROOT / "tests/spark/jobs/python_automatic.py", server]
    # The job starts by finding no automatic cache.
    for more_rows in ("0", "1"):
        assert "The answers are right" in launcher.run([*command, more_rows], env=env, timeout=300)

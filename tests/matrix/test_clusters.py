"""Real cluster managers, with the driver outside the cluster and inside it."""

from contextlib import ExitStack
from pathlib import Path

import pytest

from devtools.spark import OPENED_PACKAGES
from devtools.toolchain import BUILD

pytestmark = pytest.mark.parametrize("mode", ["client", "cluster"])
TWO_EXECUTORS = {"spark.executor.cores": 1, "spark.executor.memory": "600m"}


@pytest.fixture
def standalone(spark, launcher, port):
    url = f"spark://127.0.0.1:{port}"
    launcher.env["SPARK_MASTER_OPTS"] = "-Dspark.master.rest.enabled=false"

    def daemon(name, *arguments):
        main = f"org.apache.spark.deploy.{name.lower()}.{name}"
        return [
            spark.home / "bin/spark-class",
            main,
            "--host",
            "127.0.0.1",
            "--webui-port",
            "0",
            *arguments,
        ]

    with ExitStack() as servers:
        servers.enter_context(
            launcher.serving("master", daemon("Master", "-p", str(port)), "ALIVE")
        )
        for name in ("worker1", "worker2"):
            command = daemon("Worker", "-c", "2", "-m", "2g", "-d", launcher.directory / name, url)
            servers.enter_context(launcher.serving(name, command, "Successfully registered"))
        yield url


def test_standalone(launcher, standalone, mode):
    conf = {
        **TWO_EXECUTORS,
        "spark.master": standalone,
        "spark.submit.deployMode": mode,
        "spark.cores.max": 2,
        "spark.standalone.submit.waitAppCompletion": "true",
        # A worker of Spark 3.5 starts a driver without them, and Spark itself then fails on JDK 17.
        "spark.driver.extraJavaOptions": " ".join(OPENED_PACKAGES),
    }
    seen = launcher.tour(conf)
    assert seen["blocks"] > 0 and seen["mode"] == mode


@pytest.fixture
def yarn(launcher):
    site = launcher.directory / "site"
    site.mkdir()
    source = Path(__file__).with_name("MiniYarn.java")
    command = ["java", *OPENED_PACKAGES, "-cp", f"{BUILD}/yarn/*", source, site]
    with launcher.serving("yarn", command, "YARN is up"):
        launcher.env["HADOOP_CONF_DIR"] = str(site)
        yield


def test_yarn_containers_stay_within_their_memory(spark, launcher, yarn, mode):
    conf = {
        **TWO_EXECUTORS,
        "spark.master": "yarn",
        "spark.submit.deployMode": mode,
        "spark.executor.instances": 2,
        "spark.firesteel.memory": "512m",
        "spark.executor.memoryOverhead": "896m",
        "spark.yarn.jars": f"local:{spark.home}/jars/*",
        "spark.yarn.stagingDir": launcher.directory.as_uri(),
        "spark.yarn.maxAppAttempts": 1,
    }
    for prefix in ("spark.yarn.appMasterEnv", "spark.executorEnv"):
        conf[f"{prefix}.SPARK_LOCAL_IP"] = "127.0.0.1"
    seen = launcher.tour(conf, mebibytes=1600)
    print(f"\nSpark {spark}, {mode} mode: an executor's peak was {seen['peak']} of 1496 MiB")
    assert seen["blocks"] > 0 and seen["mode"] == mode and 512 < seen["peak"] <= 600 + 896

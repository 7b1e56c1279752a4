"""Whole Spark installations, and how to submit to them."""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from devtools.packages import JARS
from devtools.toolchain import BUILD, cached, jdk, python_tool, run

FIRESTEEL = {"spark.serializer": "dev.firesteel.FiresteelSerializer"}
TUNED_KRYO = {
    "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
    "spark.kryo.referenceTracking": "false",
    "spark.rdd.compress": "true",
}
PLAIN_KRYO = {**TUNED_KRYO, "spark.rdd.compress": "false"}
QUIET = {"spark.log.level": "ERROR"}
LOOPBACK = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
}
# What spark-submit opens, for programs that start without it.
OPENED_PACKAGES = [
    f"--add-opens=java.base/{name}=ALL-UNNAMED"
    for name in [
        "java.io",
        "java.lang",
        "java.lang.invoke",
        "java.lang.reflect",
        "java.net",
        "java.nio",
        "java.util",
        "java.util.concurrent",
        "jdk.internal.ref",
        "sun.nio.ch",
        "sun.nio.cs",
        "sun.util.calendar",
    ]
]


def off_heap(size: str) -> dict[str, str]:
    return {"spark.memory.offHeap.enabled": "true", "spark.memory.offHeap.size": size}


@dataclass(frozen=True)
class Spark:
    version: str
    java: str | None = None  # The release of the JDK, if not this machine's own.
    python: str = "dev"  # Its Python has the packages of requirements-<python>.txt.

    @staticmethod
    def parse(name: str) -> Spark:
        """From `4.3.0`, or `4.3.0-jdk25`."""
        version, _, java = name.partition("-jdk")
        return Spark(version, java or None)

    def __str__(self) -> str:
        return f"{self.version}-jdk{self.java}" if self.java else self.version

    @property
    def line(self) -> str:
        return f"spark{self.version[0]}"

    @property
    def scala(self) -> str:
        return "2.12" if self.line == "spark3" else "2.13"

    @property
    def jar(self) -> Path:
        return next(JARS.glob(f"firesteel-{self.line}_*.jar"))

    @property
    def bench_jar(self) -> Path:
        return BUILD / self.line / "libs" / "bench.jar"

    def staged(self, purpose: str) -> Path:
        return BUILD / self.line / "stage" / purpose

    @property
    def home(self) -> Path:
        return self.install()

    def install(self) -> Path:
        def download(directory: Path) -> None:
            # pip makes a wheel on the way, and would spend most of its time compressing jars.
            uncompressed = "--config-settings=--build-option=--compression=stored"
            options = ["-q", "--no-deps", "--no-compile", uncompressed, "--target", str(directory)]
            pip = python_tool("pip", self.python)
            run(pip, "install", *options, f"pyspark=={self.version}")
            # Without it, local-cluster workers look for a source tree.
            (directory / "pyspark" / "RELEASE").touch()

        if self.java:
            jdk(self.java)
        return cached(f"spark-{self.version}", download) / "pyspark"

    @property
    def env(self) -> dict[str, str]:
        return {
            **os.environ,
            **({"JAVA_HOME": str(jdk(self.java))} if self.java else {}),
            "SPARK_HOME": str(self.home),
            "SPARK_SCALA_VERSION": self.scala,
            "SPARK_LOCAL_IP": "127.0.0.1",
            "PYSPARK_PYTHON": str(python_tool("python", self.python)),
        }

    def command(
        self, program: str, conf: Mapping[str, str], *arguments: str | Path
    ) -> list[str | Path]:
        settings = [f"--conf={key}={value}" for key, value in {**LOOPBACK, **conf}.items()]
        return [self.home / "bin" / program, *settings, *arguments]

    def measure(
        self,
        conf: Mapping[str, str],
        application: Sequence[str | Path],
        env: Mapping[str, str] | None = None,
        jars: Sequence[Path] = (),
    ) -> dict[str, Any]:
        """Runs a local job, shows its progress, and returns the JSON on its last line."""
        log = BUILD / "last-job.log"
        conf = {"spark.master": "local[2]", "spark.driver.memory": "4g", **conf}
        command = self.command(
            "spark-submit", conf, "--jars", ",".join(map(str, [self.jar, *jars])), *application
        )
        figures: dict[str, Any] = {}
        with (
            log.open("w") as errors,
            subprocess.Popen(
                command,
                env={**self.env, **(env or {})},
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            ) as job,
        ):
            for line in job.stdout or ():
                if line.startswith("{"):
                    figures = json.loads(line)
                else:
                    print(line, end="", flush=True)
        if job.returncode != 0:
            causes = [line for line in log.read_text().splitlines() if "Exception" in line]
            raise SystemExit("\n".join(["The job failed:", *causes[:3], f"Its log is {log}"]))
        return figures

    def scala_job(self, name: str, *arguments: str) -> list[str | Path]:
        return ["--class", f"dev.firesteel.bench.{name}", self.bench_jar, *arguments]


OLDEST = Spark("3.5.10")
NEWEST = Spark("4.3.0")

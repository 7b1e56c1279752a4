"""Makes the tests' many short-lived JVMs start sooner."""

from __future__ import annotations

import hashlib
import os
import subprocess
from pathlib import Path

from devtools.spark import Spark
from devtools.toolchain import CACHE, ROOT, cached

# The optimising compiler would take half of such a JVM's time. Without it, the JVM would also
# shrink its room for compiled code to 48 MB, and stop compiling when that is full.
OPTIONS = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC"
# Or else loading classes would set off several full collections.
OPTIONS += " -XX:MetaspaceSize=400m"


def options(spark: Spark) -> str:
    """A JVM that the archive does not fit ignores it, and must not say so on its output."""
    archive = CACHE / _name(spark) / "spark.jsa"
    if spark.java or not archive.with_name(".complete").exists():
        return OPTIONS
    return f"{OPTIONS} -XX:SharedArchiveFile={archive} -Xlog:cds*=off"


def archive_classes(spark: Spark) -> None:
    """Saves Spark's classes as the JVM has parsed and verified them. None of ours is among them."""

    def record(directory: Path) -> None:
        directory.mkdir()
        dump = f"{OPTIONS} -XX:ArchiveClassesAtExit={directory / 'spark.jsa'} -Xlog:cds*=off"
        conf = {"spark.driver.extraJavaOptions": dump, "spark.log.level": "OFF"}
        command = spark.command("spark-submit", conf, ROOT / "devtools" / "warm_up.py")
        with (directory / "output.log").open("w") as log:
            subprocess.run(
                command, cwd=directory, env=spark.env, stdout=log, stderr=log, check=True
            )

    if spark.java is None:
        cached(_name(spark), record)


def _name(spark: Spark) -> str:
    jdk = Path(os.environ.get("JAVA_HOME", "/usr")) / "bin" / "java"
    built = f"{jdk.resolve()} {jdk.stat().st_mtime if jdk.exists() else ''}"
    return f"classes-{spark.version}-{hashlib.sha256(built.encode()).hexdigest()[:12]}"

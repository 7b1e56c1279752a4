"""A local S3-compatible server, and what Spark needs to read from it."""

from __future__ import annotations

import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from devtools.ecosystem import Library
from devtools.spark import Spark
from devtools.toolchain import ROOT, conda

HOST = "127.0.0.1"
# The connector must be of the same release as Spark's Hadoop. These are the SDKs that it names.
SDKS = {
    "3.3.4": ["com.amazonaws:aws-java-sdk-bundle:1.12.262"],
    "3.5.0": [
        "software.amazon.awssdk:bundle:2.35.4",
        "software.amazon.s3.analyticsaccelerator:analyticsaccelerator-s3:1.3.1",
    ],
}


def connector(spark: Spark, port: int) -> dict[str, str]:
    """Spark's settings for a server on this machine."""
    hadoop = next(spark.home.glob("jars/hadoop-client-api-*.jar")).stem.rpartition("-")[2]
    if hadoop not in SDKS:
        raise SystemExit(f"S3 can be measured with Hadoop {' or '.join(SDKS)}, not with {hadoop}")
    modules = [f"org.apache.hadoop:hadoop-aws:{hadoop}", *SDKS[hadoop]]
    jars = [Library("s3", {spark: module}, is_bundle=True).jars(spark)[0] for module in modules]
    settings = {
        "endpoint": f"http://127.0.0.1:{port}",
        "endpoint.region": "us-east-1",
        "path.style.access": "true",
        "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        "access.key": "bench",
        "secret.key": "bench",
        "change.detection.mode": "none",
        "change.detection.version.required": "false",
        "input.stream.type": "classic",
        "multipart.size": "1G",  # The server takes no upload in parts.
        "directory.marker.retention": "keep",  # It refuses to delete a folder that has files.
    }
    conf = {f"spark.hadoop.fs.s3a.{key}": value for key, value in settings.items()}
    return {**conf, "spark.driver.extraClassPath": ":".join(map(str, jars))}


@contextmanager
def serving(directory: Path, spark: Spark, delay_ms: int = 0) -> Iterator[dict[str, str]]:
    """Each folder in `directory` is a bucket. Gives Spark's settings."""
    port = _unused_port()
    # It would otherwise hash a whole file for each request.
    options = [f"--addr={HOST}:{port}", "--auth-key=bench,bench", "--etag-hash=", "--config=", "-q"]
    command = [str(conda("rclone", "rclone") / "bin" / "rclone"), "serve", "s3", str(directory)]
    fresh = ["--copy-links", "--dir-cache-time=1s"]
    with ExitStack() as running:
        running.enter_context(_listening([*command, *options, *fresh], port))
        if delay_ms:
            behind, port = port, _unused_port()
            relay = [sys.executable, str(ROOT / "benches" / "python" / "slow_link.py")]
            running.enter_context(_listening([*relay, *map(str, (port, behind, delay_ms))], port))
        yield connector(spark, port)


@contextmanager
def _listening(command: list[str], port: int) -> Iterator[None]:
    with subprocess.Popen(command) as server:
        try:
            while server.poll() is None and not _is_listening(HOST, port):
                time.sleep(0.1)
            yield
        finally:
            server.terminate()


def _unused_port() -> int:
    with socket.create_server((HOST, 0)) as unused:
        return int(unused.getsockname()[1])


def _is_listening(host: str, port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0

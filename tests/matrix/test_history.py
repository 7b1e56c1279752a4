"""A real History Server, in a real browser."""

import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager

from launching import JOBS

from devtools.spark import FIRESTEEL


def test_history_server(spark, launcher, page, port):
    logs, address = launcher.directory / "events", f"http://127.0.0.1:{port}"
    logs.mkdir()
    conf = {**FIRESTEEL, "spark.master": "local[1]"}
    conf |= {"spark.eventLog.enabled": "true", "spark.eventLog.dir": logs}

    def application(name):
        job = ["--jars", spark.jar, JOBS / "leave_history.py", name]
        options = {"env": launcher.env, "cwd": launcher.directory, "start_new_session": True}
        command = spark.command("spark-submit", conf, *job)
        process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)
        assert any("The cache is read" in line for line in process.stdout)
        return process

    @contextmanager
    def server(*jars, **settings):
        settings = {"fs.logDirectory": logs, "ui.port": port, **settings}
        launcher.env["SPARK_DIST_CLASSPATH"] = ":".join(map(str, jars))
        launcher.env["SPARK_HISTORY_OPTS"] = " ".join(
            f"-Dspark.history.{key}={value}" for key, value in settings.items()
        )
        command = [spark.home / "bin/spark-class", "org.apache.spark.deploy.history.HistoryServer"]
        with launcher.serving("history", command, "Bound HistoryServer"):
            for _ in range(100):
                listed = page.request.get(f"{address}/api/v1/applications").json()
                if len(listed) == 3:
                    break
                time.sleep(0.3)
            yield {app["name"]: f"{address}/history/{app['id']}" for app in listed}

    assert application("finished").wait() == 0
    killed, running = application("killed"), application("running")
    try:
        time.sleep(8)  # For the next report in each log.
        os.killpg(killed.pid, signal.SIGKILL)
        for settings in ({}, {"store.path": launcher.directory / "store"}):
            with server(spark.jar, **settings) as applications:
                assert {*applications} == {"finished", "killed", "running"}
                for name, url in applications.items():
                    page.goto(f"{url}/jobs/")
                    page.click("nav >> text=Firesteel")
                    cells = page.locator("#caches tbody td")
                    cells.first.wait_for()
                    assert cells.all_text_contents()[:8:7] == [f"<b>{name}", "4"]
                    report = json.loads(page.request.get(f"{url}/firesteel/json/").text())
                    assert report["totals"]["hits"] == 4
        with server() as applications:
            for url in applications.values():
                page.goto(f"{url}/jobs/")
                assert "Completed Jobs" in page.inner_text("body")
                assert "Firesteel" not in page.inner_text("nav")
    finally:
        for process in (killed, running):
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

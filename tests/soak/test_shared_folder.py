"""Two applications and a killer, against one folder of the file cache."""

import fcntl
import os
import random
import re
import signal
import subprocess
import time
from contextlib import suppress

from launching import JOBS

from devtools.spark import FIRESTEEL

BUDGET = 12 << 20


def size_of(folder):
    """Under the folder's own lock, so that no entry is counted as a draft too."""
    with (folder / "firesteel" / "lock").open("r+") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        total = 0
        for file in folder.rglob("*"):
            with suppress(FileNotFoundError):
                total += file.stat().st_size
        return total


def test_two_applications_and_a_killer(spark, launcher):
    folder = launcher.directory / "cache"
    formats = ["parquet", "csv", "orc", "json"] * 2
    tables = [launcher.directory / f"t{number}.{name}" for number, name in enumerate(formats)]
    launcher.submit("share_folder.py", {"spark.submit.pyFiles": spark.jar}, arguments=tables)
    conf = {
        **FIRESTEEL,
        "spark.master": "local[2]",
        "spark.local.dir": launcher.directory / "local",
        "spark.firesteel.files.dir": folder,
        "spark.firesteel.files.budget": f"{BUDGET}b",
    }
    job = ["--jars", spark.jar, "--py-files", spark.jar, JOBS / "share_folder.py", *tables]
    log, drafts = launcher.directory / "answers.log", folder / "firesteel" / "drafts"

    def start():
        with log.open("a") as output:
            command = spark.command("spark-submit", conf, *job)
            options = {"env": launcher.env, "cwd": launcher.directory, "start_new_session": True}
            return subprocess.Popen(command, stdout=output, stderr=output, **options)

    def kill(application):
        assert application.poll() is None, log.read_text()[-3000:]
        os.killpg(application.pid, signal.SIGKILL)
        application.wait()

    running, largest, kills, in_a_fill = [start(), start()], 0, 0, 0
    deadline = time.monotonic() + 30 * float(os.environ["FIRESTEEL_SOAK_MINUTES"])
    try:
        while time.monotonic() < deadline:
            due = time.monotonic() + random.uniform(15, 30)
            # Once it is due, the killer waits a little for a fill to strike.
            while time.monotonic() < due + 5 * (not any(drafts.glob("*"))):
                time.sleep(0.02)
                if drafts.exists():
                    largest = max(largest, size_of(folder))
            kill(running.pop(0))
            kills, in_a_fill = kills + 1, in_a_fill + any(drafts.glob("*"))
            running.append(start())
    finally:
        for application in running:
            kill(application)

    answers = re.findall(r"(?m)^RIGHT (\d+)", log.read_text())
    print(
        f"{len(answers)} right answers, {kills} kills, {in_a_fill} beside a draft, {largest} bytes"
    )
    assert "WRONG" not in log.read_text() and max(map(int, answers)) > 0
    assert BUDGET / 2 < largest <= BUDGET
    launcher.submit("tidy_folder.py", {**conf, "spark.submit.pyFiles": spark.jar})
    assert not any(drafts.glob("*")) and not any(folder.glob("firesteel/entries/*"))

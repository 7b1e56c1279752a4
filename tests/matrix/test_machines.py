"""Disks, directories and GPUs, as machines really have them."""

import os
import subprocess

import pytest

from devtools.spark import FIRESTEEL
from devtools.toolchain import ROOT


@pytest.fixture
def mounted(launcher, tmp_path):
    """Runs a job with a file system that only it can see."""
    if subprocess.run(["unshare", "-rm", "mount", "-t", "tmpfs", "none", tmp_path]).returncode:
        pytest.skip("this user cannot mount file systems")
    point = tmp_path / "mounted"
    point.mkdir()

    def submit(options, job, conf):
        mount = f'mount -t tmpfs -o {options} none {point} && exec "$@"'
        conf = {key: value.format(point) for key, value in {**FIRESTEEL, **conf}.items()}
        application = ["--jars", launcher.spark.jar, ROOT / "tests/spark/jobs" / job]
        command = launcher.spark.command("spark-submit", conf, *application)
        return launcher.run(["unshare", "-rm", "sh", "-c", mount, "sh", *command])

    return submit


def test_full_disk(launcher, mounted):
    launcher.expect_warnings("cannot be written to disk")
    conf = {"spark.master": "local[1]", "spark.local.dir": "{}", "spark.firesteel.memory": "8m"}
    output = mounted("size=16m", "overfill.py", conf)
    assert "The answers are right" in output
    assert output.count("A cached block cannot be written to disk") == 1


def test_full_disk_under_the_file_cache(launcher, mounted):
    launcher.expect_warnings("its disk is nearly full")
    conf = {"spark.master": "local[1]", "spark.firesteel.files.dir": "{}"}
    conf |= {"spark.firesteel.files.budget": "1g", "spark.firesteel.files.minAge": "0"}
    output = mounted("size=2m,mode=700", "read_files.py", conf)
    assert "The answers are right" in output and output.count("its disk is nearly full") == 1


def test_noexec_temporary_directory(mounted, tmp_path):
    conf = {
        "spark.master": "local[1]",
        "spark.driver.extraJavaOptions": "-Djava.io.tmpdir={}",
        "spark.local.dir": str(tmp_path),
    }
    assert "is active" in mounted("noexec", "cache_words.py", conf)


def test_library_is_not_unpacked_where_others_could_swap_it(launcher, tmp_path):
    shared = tmp_path / "shared"
    shared.mkdir()
    shared.chmod(0o777)
    launcher.expect_warnings("Firesteel is off")
    conf = {"spark.driver.extraJavaOptions": f"-Djava.io.tmpdir={shared}"}
    output = launcher.submit("cache_words.py", conf)
    assert f"other users can rename files in {shared}" in output
    assert "set spark.firesteel.library.dir" in output


def test_training_example_under_the_dgx_profile(launcher, tmp_path):
    smi = tmp_path / "nvidia-smi"
    smi.write_text("#!/bin/sh\necho 450\necho 450\n")
    smi.chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    conf = {"spark.firesteel.profile": "dgx"}
    output = launcher.submit(ROOT / "examples/training_epochs.py", conf, env=env)
    assert "native pool of 300 MiB" in output and "Epoch 5: 100% right" in output

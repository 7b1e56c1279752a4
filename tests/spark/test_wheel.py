"""`firesteel.configure`, from an installed wheel."""

import subprocess

import pytest

from devtools import native, packages
from devtools.toolchain import ROOT, python_tool, run

JOB = ROOT / "tests/spark/jobs/configured.py"
OTHER = "dev.firesteel.plugin.OtherPlugin"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    directory = tmp_path_factory.mktemp("wheel") / "with a space"
    run(
        python_tool("pip"), "install", "-q", "--target", directory, packages.wheel(directory.parent)
    )
    return directory


@pytest.fixture
def env(launcher, site):
    return {"PYTHONPATH": f"{site}:{launcher.python_path['PYTHONPATH']}"}


def test_configure_under_spark_submit_keeps_later_settings(spark, launcher, env):
    application = ["--jars", spark.staged("tests") / "tests.jar", JOB, f"spark.plugins={OTHER}"]
    output = launcher.run(spark.command("spark-submit", {}, *application), env=env)
    assert "the other plugin started" in output and "native bytes" in output


def test_configure_refuses_a_connect_client(launcher, env):
    builder = "pyspark.sql.SparkSession.builder.remote('sc://127.0.0.1')"
    code = f"import firesteel, pyspark.sql; firesteel.configure({builder}).getOrCreate()"
    output = launcher.run([python_tool("python"), "-c", code], env=env, succeeds=False)
    assert "Start the server with its jar" in output


def test_glibc_check_passes_our_library_and_refuses_a_newer_one(tmp_path):
    def check(library):
        script = [python_tool("python", "build"), ROOT / "devtools/glibc_check.py", native.GLIBC]
        return subprocess.run([*script, library], stderr=subprocess.PIPE, text=True).stderr

    source = "int getrandom(void*, unsigned long, unsigned); int f() { return getrandom(0, 0, 0); }"
    compiler = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "newer.so"]
    subprocess.run(compiler, input=source, text=True, check=True)
    assert "getrandom@GLIBC_2.25" in check(tmp_path / "newer.so")
    assert check(packages.JARS / "libfiresteel.so") == ""

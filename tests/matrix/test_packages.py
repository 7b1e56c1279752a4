"""Each package as a user installs it, away from the checkout."""

import shutil
import zipfile

import pytest

from devtools import native, packages
from devtools.toolchain import ROOT, python_tool, run

CLUSTER = {"spark.master": "local-cluster[2,1,1024]"}


@pytest.fixture(scope="module", params=["wheel", "git"])
def source(request):
    return request.param


@pytest.fixture(scope="module")
def installed(source, tmp_path_factory):
    site = tmp_path_factory.mktemp(source)
    places = {"wheel": next(packages.DIST.glob("*.whl")), "git": f"git+{ROOT.as_uri()}"}
    run(python_tool("pip"), "install", "-q", "--target", site, places[source])
    return site


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    directory = tmp_path_factory.mktemp("repository")
    packages.publish(directory)
    return directory


def run_configured(launcher, installed, **env):
    job = shutil.copy(ROOT / "tests/spark/jobs/configured.py", launcher.directory)
    path = f"{installed}:{launcher.python_path['PYTHONPATH']}"
    return launcher.run([python_tool("python"), job], env={"PYTHONPATH": path, **env})


def test_pip(spark, launcher, source, installed):
    (jar,) = installed.glob(f"firesteel/jars/firesteel-{spark.line}_*.jar")
    # The matrix builds its wheel for every platform, and pip builds for this machine.
    processors = native.PROCESSORS if source == "wheel" else native.host_processors()
    expected = {f"linux-{name}/libfiresteel.so" for name in processors}
    if source == "wheel":
        expected |= {f"macosx-{name}/libfiresteel.dylib" for name in processors}
    files = zipfile.ZipFile(jar).namelist()
    bundled = {name for name in files if "/libfiresteel." in name}
    assert bundled == {f"dev/firesteel/native/{name}" for name in expected}
    assert "native bytes" in run_configured(launcher, installed)


def test_configure_keeps_the_defaults_file(spark, launcher, installed, tmp_path):
    other = "dev.firesteel.plugin.OtherPlugin"
    defaults = f"spark.jars {spark.staged('tests')}/tests.jar\nspark.plugins {other}\n"
    (tmp_path / "spark-defaults.conf").write_text(defaults)
    output = run_configured(launcher, installed, SPARK_CONF_DIR=str(tmp_path))
    assert "the other plugin started" in output and "native bytes" in output


def test_maven(spark, launcher, repository):
    name, version = spark.jar.stem.rsplit("-", 1)
    published = repository / "dev/firesteel" / name / version / spark.jar.stem
    assert "dev/firesteel/Firesteel.scala" in zipfile.ZipFile(f"{published}-sources.jar").namelist()
    # Ivy asks this repository alone.
    settings = launcher.directory / "ivy.xml"
    settings.write_text(
        '<ivysettings><settings defaultResolver="only"/><resolvers>'
        f'<ibiblio name="only" m2compatible="true" root="{repository.as_uri()}"/>'
        "</resolvers></ivysettings>"
    )
    conf = {**CLUSTER, "spark.jars.ivy": launcher.directory, "spark.jars.ivySettings": settings}
    assert launcher.tour(conf, "--packages", f"dev.firesteel:{name}:{version}")["blocks"] > 0

"""Iceberg and Delta tables in the file cache."""

import re
from pathlib import Path

import pytest

from devtools import s3
from devtools.ecosystem import FORMATS, Library
from devtools.spark import OLDEST
from devtools.toolchain import ROOT

DIFFERENTIAL = ROOT / "tests" / "differential"
ICEBERG = "org.apache.iceberg:iceberg-spark-runtime-3.5_2.12"
ICEBERG_AWS = "org.apache.iceberg:iceberg-aws-bundle:1.12.0"


def run(launcher, name, job, *checks, module=None, conf=None):
    spark, library = launcher.spark, FORMATS[name]
    if spark not in library.modules:
        pytest.skip("it is not run on this Spark")
    release = Library(name, {spark: module}, is_bundle=library.is_bundle) if module else library
    conf = {
        **library.conf,
        "spark.master": "local[2]",
        "spark.sql.shuffle.partitions": 2,
        "spark.sql.catalog.ice.warehouse": launcher.directory,
        "spark.firesteel.files.minAge": 0,
        "spark.firesteel.findings.minTime": "1ms",
        "spark.submit.pyFiles": f"{spark.jar},{DIFFERENTIAL / 'tables.py'}",
        **(conf or {}),
    }
    jars = [spark.jar, *spark.staged("tests").glob("*.jar"), *release.jars(spark)]
    return launcher.submit(job, conf, jars, [name, *checks], timeout=None)


def check(launcher, name, *checks, **options):
    launcher.expect_warnings("did not keep all of")
    job = Path(__file__).with_name("formats.py")
    assert "All is as expected" in run(launcher, name, job, *checks, **options)


@pytest.mark.parametrize("name", FORMATS)
def test_a_table_is_served(launcher, name):
    check(launcher, name, conf={"spark.master": "local-cluster[1,2,1024]"})


@pytest.mark.parametrize("name", FORMATS)
def test_changing_tables_give_spark_s_answers(spark, launcher, name):
    # Iceberg's threads give a table's files in any order, so even Spark's `first` would vary.
    in_order = "-Diceberg.scan.plan-in-worker-pool=false"
    conf = {"spark.log.level": "OFF", "spark.driver.extraJavaOptions": in_order}
    output = run(launcher, name, DIFFERENTIAL / "compare.py", conf=conf)
    print(spark, name, *re.findall(r"COUNTS (.*)", output))


@pytest.mark.parametrize(
    "module", [f"{ICEBERG}:1.5.2", f"{ICEBERG}:1.9.2", "io.delta:delta-spark_2.12:3.2.1"]
)
def test_an_older_release(spark, launcher, module):
    if spark != OLDEST:
        pytest.skip("it is for Spark 3.5")
    name, first = ("delta", "appends_deletes_and_time_travel")
    if module.startswith(ICEBERG):
        name, first = "iceberg", "iceberg_alone"
    check(launcher, name, first, module=module)


def test_iceberg_s_own_s3_client(spark, launcher):
    if spark != OLDEST:
        pytest.skip("it is for Spark 3.5")
    (launcher.directory / "store" / "tables").mkdir(parents=True)
    (sdk,) = Library("aws", {spark: ICEBERG_AWS}, is_bundle=True).jars(spark)
    with s3.serving(launcher.directory / "store", spark) as hadoop:
        client = {
            "io-impl": "org.apache.iceberg.io.ResolvingFileIO",
            "client.region": "us-east-1",
            "s3.endpoint": hadoop["spark.hadoop.fs.s3a.endpoint"],
            "s3.path-style-access": "true",
            "s3.access-key-id": hadoop["spark.hadoop.fs.s3a.access.key"],
            "s3.secret-access-key": hadoop["spark.hadoop.fs.s3a.secret.key"],
        }
        conf = {f"spark.sql.catalog.ice.{key}": value for key, value in client.items()}
        conf["spark.driver.extraClassPath"] = sdk
        conf["spark.driver.extraJavaOptions"] = "-Daws.requestChecksumCalculation=when_required"
        conf["spark.firesteel.files.encryptedDisk"] = "true"
        check(launcher, "iceberg", "own_s3_client", conf=conf)


def test_an_unknown_release_is_left_to_spark(spark, launcher):
    if spark != OLDEST:
        pytest.skip("it is for Spark 3.5")
    check(launcher, "iceberg", "unknown_release", module=f"{ICEBERG}:1.4.3")

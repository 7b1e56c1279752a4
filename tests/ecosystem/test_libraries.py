"""Each library's job gives stock Spark's answer when the README's one setting is added."""

import json
import re
from pathlib import Path

import pytest

from devtools.ecosystem import LIBRARIES
from devtools.spark import FIRESTEEL

JOBS = Path(__file__).with_name("jobs.py")


@pytest.mark.parametrize("library", LIBRARIES, ids=lambda library: library.name)
def test_library(spark, launcher, library):
    if spark not in library.modules:
        pytest.skip("it is not run on this Spark")
    jars = [*map(str, library.jars(spark))]
    conf = {"spark.sql.shuffle.partitions": 2, "spark.default.parallelism": 2, **library.conf}
    # Spark needs Comet's shuffle before --jars arrive. Hudi loads classes of its own from the
    # JDK's shared threads, which cannot see those jars.
    if library.name in ("comet", "hudi"):
        conf |= {f"spark.{side}.extraClassPath": ":".join(jars) for side in ("driver", "executor")}

    def outcome(name, settings, more_jars):
        work = launcher.directory / name
        work.mkdir()
        options = ["--jars", ",".join([*jars, *more_jars])] if jars or more_jars else []
        launcher.run(
            spark.command("spark-submit", conf | settings, *options, JOBS, library.name, work)
        )
        return json.loads((work / "outcome.json").read_text())

    stock = outcome("stock", {"spark.master": "local[2]"}, [])
    own = {"spark.master": "local-cluster[1,2,1024]", "spark.firesteel.findings.minTime": "1ms"}
    ours = outcome("ours", {**own, **FIRESTEEL}, [str(spark.jar)])
    assert ours["answers"] == stock["answers"] and all(stock["answers"])
    assert ours["native_bytes"] > 0
    findings, caches = ours["report"]["findings"], ours["report"]["caches"]
    assert not any(re.search("Delta|Hoodie", row["name"]) for row in [*findings, *caches])
    if library.name == "hudi":
        tables = [row for row in ours["report"]["files"] if row["format"] == "hudi"]
        assert tables and all(row["not_kept"] and not row["hits"] for row in tables)

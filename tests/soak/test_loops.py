"""A long loop under `keep_last`."""

import json

from devtools.toolchain import ROOT


def test_page_rank_survives_a_lost_executor(spark, launcher):
    def outcome(master, fatal):
        conf = {"spark.master": master, "spark.submit.pyFiles": spark.jar}
        conf["spark.sql.shuffle.partitions"] = 4
        job = ROOT / "benches/python/page_rank.py"
        output = launcher.submit(job, conf, arguments=["14", "3000", str(fatal)])
        assert ("Lost executor" in output) == bool(fatal)
        return json.loads(next(line for line in output.splitlines() if line.startswith("{")))

    calm, hit = outcome("local[2]", 0), outcome("local-cluster[2,1,1024]", 12)
    assert hit["answer"] == calm["answer"] and calm["findings"] == []

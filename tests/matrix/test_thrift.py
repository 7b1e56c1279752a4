"""A real Thrift server, and Beeline."""

from devtools.spark import FIRESTEEL


def test_sql_clients(spark, launcher, port):
    conf = {**FIRESTEEL, "spark.master": "local[2]", "spark.firesteel.files.minAge": 0}
    server = ["--class", "org.apache.spark.sql.hive.thriftserver.HiveThriftServer2"]
    server += ["spark-internal", "--hiveconf", f"hive.server2.thrift.port={port}"]
    server += ["--hiveconf", "hive.server2.thrift.bind.host=127.0.0.1"]
    command = spark.command("spark-submit", conf, "--jars", spark.jar, *server)

    def session(*statements):
        beeline = [spark.home / "bin/beeline", "-u", f"jdbc:hive2://127.0.0.1:{port}"]
        options = ["--outputformat=csv2", "--silent=true", "--showHeader=false"]
        output = launcher.run([*beeline, *options, "-e", "; ".join(statements)])
        return [line.rpartition(f"{port}> ")[2] for line in output.splitlines()]

    launcher.expect_warnings("did not keep all of")
    with launcher.serving("thrift", command, "Starting ThriftBinaryCLIService"):
        first = session(
            "create table sales using parquet as select * from range(0, 100, 1, 1)",
            "create table lines (line string) stored as textfile",
            "insert into lines values ('a')",
            "cache table hidden as select id * 2 as twice from range(9)",
            "select 'site', call_site is null, owner is null from firesteel_caches()",
            "set spark.firesteel.files.dir=kept",
            "select firesteel_warm('sales')",
            "select firesteel_warm('lines')",
            "select 'sum', sum(id) from sales",
            "select format, hits from firesteel_files() where name like '%sales'",
            "select 'freed', firesteel_forget('sales') > 0",
            "describe function firesteel_forget",
        )
        second = session(
            "select firesteel_status()",
            "select 'seen', count(*) from firesteel_caches()",
            "select 'released', firesteel_release('*')",
            "select 'told', firesteel_report() like '%hidden%'",
        )
    expected = ["site,true,false", "Firesteel has kept sales.", "parquet,1", "freed,true"]
    assert {*expected} <= {*first}, first
    assert "Hive's own reader" in "".join(first) and "Empties the file cache" in "".join(first)
    assert {"seen,0", "released,0", "told,false"} <= {*second}, second
    assert " is on. It has saved " in "".join(second)

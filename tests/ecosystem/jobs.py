"""A real job for each library, with caches in it. Run as `jobs.py NAME DIRECTORY`."""

import json
import sys
from pathlib import Path

import pandas as pd
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

name, directory = sys.argv[1:]
spark = SparkSession.builder.config("spark.sql.catalog.ice.warehouse", directory).getOrCreate()


def orders(start, end, version=0):
    return spark.range(start, end, 1, 2).selectExpr(
        "id",
        "concat('part', id % 3) as part",
        f"if(id % 7 = 0, null, cast(id * 1.25 + {version} as decimal(12, 2))) as price",
        "array(id, null) as items",
        "named_struct('city', concat('city', id % 11)) as address",
        f"{version} as version",
    )


def summaries(table):
    """Of a table that is cached as it is read."""
    table = table.select(orders(0, 1).columns).cache()
    totals = table.groupBy("part", "address.city").agg(
        F.sum("price"), F.sum("version"), F.count("*")
    )
    return [totals.collect(), table.where("id % 400 = 7").collect()]


def change_by_sql(table, read):
    """Each change must show through the cache of the table before it."""
    answers = summaries(read())
    orders(1500, 2500, version=1).cache().createTempView("changes")
    spark.sql(
        f"merge into {table} t using changes c on t.id = c.id "
        "when matched then update set * when not matched then insert *"
    )
    answers += summaries(read())
    spark.sql(f"delete from {table} where id % 5 = 1")
    return answers + summaries(read())


def delta():
    table = f"delta.`{directory}/table`"
    writer = orders(0, 2000).write.format("delta").partitionBy("part")
    writer.option("delta.enableDeletionVectors", "true").save(f"{directory}/table")
    answers = change_by_sql(table, lambda: spark.table(table))
    answers += summaries(spark.sql(f"select * from {table} version as of 0"))
    return answers + delta_repeated()


def delta_repeated():
    """With no `cache()`, while the table changes and is made again."""
    spark.conf.set("spark.firesteel.auto", "true")
    path, answers = f"{directory}/repeated", []
    orders(0, 900).write.format("delta").option("delta.enableDeletionVectors", "true").save(path)
    table = spark.read.load(path, "delta")
    ranked = table.selectExpr("*", "rank() over (partition by part order by price) as rank")
    changes = [
        lambda: None,
        lambda: spark.sql(f"delete from delta.`{path}` where id % 5 = 1"),
        lambda: orders(900, 990).write.format("delta").mode("append").save(path),
        lambda: ranked.where("rank < 99").drop("rank").write.save(path, "delta", "overwrite"),
    ]
    for change in changes:
        change()
        queries = [ranked.groupBy(F.col("rank") % n).agg(F.sum("price")) for n in (2, 3, 4)]
        answers += [query.collect() for query in queries]
        plan = queries[-1]._jdf.queryExecution().executedPlan().toString()
        assert "AutomaticCache reads" in plan or "firesteel" not in spark.conf.get(
            "spark.plugins", ""
        )
    spark.conf.unset("spark.firesteel.auto")
    return answers


def iceberg():
    writer = orders(0, 2000).writeTo("ice.db.orders").partitionedBy("part")
    writer.tableProperty("write.delete.mode", "merge-on-read").create()
    answers = change_by_sql("ice.db.orders", lambda: spark.table("ice.db.orders"))
    spark.sql(
        "call ice.system.rewrite_data_files("
        "table => 'db.orders', options => map('rewrite-all', 'true'))"
    )
    flat = spark.table("ice.db.orders").select("id", "part", "price").cache()
    return [*answers, flat.where("id < 50").collect(), *summaries(spark.table("ice.db.orders"))]


def hudi():
    spark.conf.set("spark.firesteel.files.dir", f"{directory}/kept")
    answers = []
    for kind in ("COPY_ON_WRITE", "MERGE_ON_READ"):
        options = {
            "hoodie.table.name": "orders",
            "hoodie.datasource.write.table.type": kind,
            "hoodie.datasource.write.recordkey.field": "id",
            "hoodie.datasource.write.partitionpath.field": "part",
            "hoodie.datasource.write.precombine.field": "version",
            "hoodie.embed.timeline.server": "false",
        }
        for batch in (orders(0, 2000), orders(1500, 2500, version=1)):
            batch = batch.withColumn("items", F.array("id"))
            batch.write.format("hudi").options(**options).mode("append").save(f"{directory}/{kind}")
        answers += summaries(spark.read.format("hudi").load(f"{directory}/{kind}"))
    return answers


def graphframes():
    spark.sparkContext.setCheckpointDir(f"{directory}/checkpoints")
    vertices = spark.range(0, 200, 1, 2).cache()
    edges = (
        spark.range(0, 300, 1, 2).selectExpr("id % 150 as src", "id * id % 47 * 3 as dst").cache()
    )
    graph = spark._jvm.org.graphframes.GraphFrame.apply(vertices._jdf, edges._jdf)
    ranks = DataFrame(graph.pageRank().maxIter(3).run().vertices(), spark)
    components = DataFrame(graph.connectedComponents().run(), spark)
    paths = DataFrame(graph.find("(a)-[]->(b); (b)-[]->(c)"), spark)
    return [
        ranks.select("id", F.round("pagerank", 6)).collect(),
        components.groupBy("component").agg(F.min("id"), F.count("*")).drop("component").collect(),
        paths.groupBy("a.id").count().collect(),
    ]


def comet():
    orders(0, 20000).write.parquet(f"{directory}/table")
    table = spark.read.parquet(f"{directory}/table")
    totals = table.groupBy("part").agg(F.sum("price").alias("total"))
    totals.collect()
    assert "Comet" in totals._jdf.queryExecution().executedPlan().toString()
    joined = table.select("id", "part").cache().join(totals.cache(), "part")
    return [joined.where("id < 40").collect(), *summaries(table)]


def mllib():
    from pyspark.ml import Pipeline, classification, clustering, feature, fpm, recommendation

    columns = ["double(id % 2) as label", "id % 13 / 2 as x", "id % 2 * 3 + id % 5 as y"]
    columns += [
        "int(id % 40) as user",
        "int(id % 17) as item",
        "concat('w', id % 9, ' w', id % 4) t",
    ]
    data = spark.range(0, 1000, 1, 2).selectExpr(*columns)
    steps = [
        feature.Tokenizer(inputCol="t", outputCol="words"),
        feature.HashingTF(inputCol="words", outputCol="counts", numFeatures=8),
        feature.VectorAssembler(inputCols=["x", "y", "counts"], outputCol="features"),
    ]
    data = Pipeline(stages=steps).fit(data).transform(data).cache()
    regression = classification.LogisticRegression(maxIter=5, regParam=0.1).fit(data)
    forest = classification.RandomForestClassifier(numTrees=3, seed=1).fit(data)
    means = clustering.KMeans(k=3, seed=1, maxIter=3).fit(data)
    factors = recommendation.ALS(
        rank=2, maxIter=2, seed=1, ratingCol="y", numUserBlocks=2, numItemBlocks=2
    ).fit(data)
    baskets = data.select(F.array_distinct("words").alias("items"))
    return [
        [round(weight, 6) for weight in regression.coefficients],
        forest.transform(data).groupBy("label", "prediction").count().collect(),
        [[round(x, 6) for x in centre] for centre in means.clusterCenters()],
        [(row.id, [round(x, 3) for x in row.features]) for row in factors.userFactors.collect()],
        fpm.FPGrowth(minSupport=0.1)
        .fit(baskets)
        .freqItemsets.selectExpr("array_sort(items)", "freq")
        .collect(),
    ]


def streaming():
    """Each query stops and starts again, so that its state is read back."""
    names = spark.range(0, 3000, 1, 2).selectExpr("id", "concat('name', id % 5) as name").cache()
    source = spark.readStream.schema(orders(0, 1).schema).parquet(f"{directory}/in/*")
    rocks = "org.apache.spark.sql.execution.streaming.state.RocksDBStateStoreProvider"
    later = source.selectExpr("id - 700 as id", "version as later")
    queries = [
        source.join(names, "id").groupBy("name").agg(F.sum("price")),
        source.dropDuplicates(["id"]).select("id", "version").where("id % 100 = 0"),
        source.join(later, "id").select("id", "version", "later").where("id % 50 = 0"),
    ]
    answers = []

    def keep(batch, _):
        answers.append(batch.persist().collect())
        batch.unpersist()

    for turn in range(2):
        orders(turn * 500, turn * 500 + 1000, turn).write.parquet(f"{directory}/in/{turn}")
        for index, query in enumerate(queries):
            if index == 1:
                spark.conf.set("spark.sql.streaming.stateStore.providerClass", rocks)
            writer = query.writeStream.outputMode("append" if index else "update").foreachBatch(
                keep
            )
            writer = writer.option("checkpointLocation", f"{directory}/state{index}")
            writer.trigger(availableNow=True).start().awaitTermination()
            spark.conf.unset("spark.sql.streaming.stateStore.providerClass")
    return answers


def arrow():
    spark.conf.set("spark.sql.execution.arrow.pyspark.enabled", "true")
    spark.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", 64)
    table = orders(0, 500).cache()
    flat = table.select("id", "part", "version")

    @F.pandas_udf("long")
    def batch_size(ids: pd.Series) -> pd.Series:
        return ids * 0 + len(ids)

    @F.pandas_udf("double")
    def median(ids: pd.Series) -> float:
        return ids.median()

    def sizes(left, right):
        return pd.DataFrame({"left": [len(left)], "right": [len(right)]})

    def passed_on(batches):
        yield from batches

    pairs = flat.groupBy("part").cogroup(flat.where("id < 99").select("part").groupBy("part"))
    return [
        table.withColumn("size", batch_size("id")).collect(),
        table.select(
            "id", F.udf(lambda city: city.upper(), useArrow=True)("address.city")
        ).collect(),
        flat.groupBy("part").agg(median("id")).collect(),
        flat.groupBy("part")
        .applyInPandas(lambda part: part.nlargest(2, "id"), flat.schema)
        .collect(),
        pairs.applyInPandas(sizes, "left long, right long").collect(),
        flat.mapInPandas(passed_on, flat.schema).cache().collect(),
        table.mapInArrow(passed_on, table.schema).collect(),
        table.toPandas().to_csv().splitlines(),
    ]


answers = [sorted(map(str, answer)) for answer in globals()[name]()]
outcome = {"answers": answers}
if "firesteel" in spark.conf.get("spark.plugins", ""):
    report = json.loads(spark._jvm.dev.firesteel.Firesteel.report(spark._jsc.sc()).toJson())
    outcome["native_bytes"] = report["totals"]["pool_used_bytes"]
    outcome["report"] = report
Path(directory, "outcome.json").write_text(json.dumps(outcome))
spark.stop()

"""Cells as a new user runs them, in IPython."""

from IPython.core.interactiveshell import InteractiveShell

shell = InteractiveShell.instance(ipython_dir="ipython")


def cell(code):
    shell.run_cell(code, store_history=True).raise_error()
    return shell.execution_count - 1


def report():
    return shell.ev("firesteel.report(spark).to_dict()")


def sites():
    return {cache["name"]: cache["call_site"] for cache in report()["caches"]}


def leaks():
    return [finding["name"] for finding in report()["findings"] if finding["kind"] == "leak"]


cell("""
import firesteel
from pyspark.sql import SparkSession
spark = SparkSession.builder.getOrCreate()
for name in ("orders", "users", "items"):
    spark.range(0, 50, 1, 1).toDF(f"{name}_id").write.parquet(f"{name}.parquet")
""")
helper = cell("""
def load(name):
    table = spark.read.parquet(f"{name}.parquet").cache()
    table.count()
    return table
""")
cell("orders = load('orders')\nothers = {name: load(name) for name in ('users', 'items')}")
place = f"cell {helper}, line 2"
assert sites() == dict.fromkeys(["orders", "users.parquet", "items.parquet"], place), sites()
assert leaks() == []

for least in range(3):
    last = cell(f"big = orders.where('orders_id > {least}')\nbig.cache()\nbig.count()")
names = [name for name in sites() if name.startswith("big #")]
assert len(names) == 3 and sites()[max(names)] == f"cell {last}, line 2" and leaks() == [max(names)]
assert shell.ev(f"firesteel.release(spark, '{min(names)}') + firesteel.release(spark, 'big')") == 3

cell("spark.range(7).cache().createTempView('week'); spark.sql('select * from week').collect()")
assert "week" in sites(), sites()

cell("spark.catalog.clearCache()\nfrom pyspark.ml.recommendation import ALS")
cell("ratings = spark.range(0, 30, 1, 1).selectExpr('id % 5 user', 'id % 7 item', '1f rating')")
fit = cell("model = ALS(maxIter=1, numUserBlocks=1, numItemBlocks=1).fit(ratings)")
assert sites() and {*sites().values()} == {f"cell {fit}, line 1"}, sites()
assert all(finding["name"] not in sites() for finding in report()["findings"]), report()["findings"]
print("All is as expected")

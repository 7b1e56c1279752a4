"""One application on each Spark and JDK."""


def test_tour(spark, launcher):
    seen = launcher.tour({"spark.master": "local-cluster[2,1,1024]"})
    assert seen["blocks"] > 0 and seen["hits"] >= 16
    assert seen["java"] == [spark.java] or not spark.java

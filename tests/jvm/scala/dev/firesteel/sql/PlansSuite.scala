package dev.firesteel.sql

import dev.firesteel.{ClusterSuite, Slow}
import org.apache.spark.ml.functions.array_to_vector
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec
import org.apache.spark.sql.functions.{expr, lit}
import org.apache.spark.sql.{DataFrame, Row}

/** The operators next to a cache are planned, and see their values, as they would with no cache. */
class PlansSuite extends ClusterSuite {
  import Answers._

  private def sparse = spark.range(0, 100, 1, 1).selectExpr("id", "if(id % 2 = 0, id + 1, null) as v")

  test("a null inside a nested value does not show its neighbour's data") {
    val arrays = sparse.selectExpr("array(v) as c").cache()
    assert(arrays.selectExpr("map_values(map_from_arrays(array(1), c))").distinct().count() == 51)
    if (spark.version >= "4") {
      assert(sparse.selectExpr("map('a', v) as m").cache().groupBy("m").count().count() == 51)
      val structs = sparse.selectExpr("struct(array(v) as a) as c").cache()
      assert(structs.selectExpr("to_xml(c)").collect()(1) == Row("<ROW/>"))
    }
  }

  test("nested columns are read as vectors only where every use is known to test for nulls", Slow) {
    val columns = Seq("id", "array(v) as a", "named_struct('v', v, 'a', array(struct(v, id))) as s", "map('k', v) as m")
    val frame = sparse.selectExpr(columns: _*)
    def selecting(values: String*) = values.map { value => (all: DataFrame) =>
      all.where("array_contains(a, 3) or id > 9").selectExpr(value)
    }
    val exploded =
      (all: DataFrame) => all.selectExpr("explode(s.a) as item").selectExpr("sum(item.v)", "max(hash(item.id))")
    val takingParts = selecting("sum(s.v)", "max(a[0])", "count(s)", "sum(size(s.a))", "min(m['k'])", "max(s.a.v)") ++
      selecting("a", "s.a[0]", "hash(s)") :+ exploded
    val takingWholes = selecting("max(a)", "to_json(m)", "reverse(a)[0]", "a = array(1L)", "struct(a, id)")
    sameWhenCached(frame)(takingParts ++ takingWholes: _*)
    frame.cache()
    // Otherwise the scan would compute some of them itself.
    withConf(spark, "spark.firesteel.nativeScan" -> false) {
      sameWhenCached(frame)(takingParts: _*)
      assert(takingParts.forall(query => readsVectors(query(frame.cache()))))
    }
    assert(!takingWholes.exists(query => readsVectors(query(frame))))
  }

  test("a cached union of cached single partitions has the rows of both") {
    for (adaptive <- Seq(true, false)) withConf(spark, "spark.sql.adaptive.enabled" -> adaptive) {
      val Seq(one, other) =
        Seq(0L, 100L).map(first => spark.range(first, first + 100, 1, 2).coalesce(1).cache()): @unchecked
      assert(one.union(other).cache().count() == 200)
      spark.catalog.clearCache()
    }
  }

  test("a repartitioned frame may have a null column or an ML vector, and is not replanned to give vectors") {
    for (added <- Seq(lit(null), array_to_vector(expr("array(double(id))")))) {
      val frame = sparse.repartition(2).withColumn("added", added)
      sameWhenCached(frame)()
      val scan = scans(frame.cache().select("*")).head
      assert(scan.relation.cachedPlan.isInstanceOf[AdaptiveSparkPlanExec] && !scan.relation.cachedPlan.supportsColumnar)
      assert(!scan.supportsColumnar)
    }
  }
}

package dev.firesteel.monitor.savings

import java.io.File

import dev.firesteel.SparkSuite
import org.apache.spark.sql.DataFrame

class PrunedWorkSuite extends SparkSuite {
  test("a join's shuffle is counted only where Spark would have shuffled the pruned tables") {
    val spark = start("local[2]", "spark.sql.shuffle.partitions" -> "2")
    try {
      val folder = temporaryDirectory()
      def stored(name: String, rows: Int, columns: String*) = {
        spark.range(0, rows.toLong, 1, 1).selectExpr(columns: _*).write.parquet(s"$folder/$name")
        spark.read.parquet(s"$folder/$name")
      }
      val visits = stored("visits", 40000, "id % 1000 as user", "xxhash64(id) as page")
      val users = stored("users", 1000, "id" +: (1 to 4).map(n => s"md5(concat(id, $n)) as text$n"): _*)
      val half = (new File(folder, "users").listFiles.map(_.length).sum / 2).toString
      def joined(kind: String) = visits.join(users, visits("user") === users("id"), kind)
      def isBroadcast(query: DataFrame) = query.queryExecution.executedPlan.toString.contains("BroadcastHashJoin")

      for (kind <- Seq("inner", "left", "right", "full"); columns <- Seq(Seq("page"), joined(kind).columns.toSeq)) {
        def work(threshold: String) = {
          spark.conf.set("spark.sql.autoBroadcastJoinThreshold", "-1")
          val whole = joined(kind).queryExecution
          whole.executedPlan.executeCollect()
          spark.conf.set("spark.sql.autoBroadcastJoinThreshold", threshold)
          val wanted = whole.executedPlan.output.filter(column => columns.contains(column.name))
          new PrunedWork(whole.executedPlan, wanted, None).byStage.values.sum
        }
        val (shuffled, estimated) = (work("-1"), work(half))
        val expected = isBroadcast(joined(kind).selectExpr(columns: _*))
        assert(expected == (columns.size == 1 && Set("inner", "left")(kind)), s"$kind, $columns")
        assert((estimated < shuffled * 0.7) == expected, s"$kind, $columns")
      }
    } finally spark.stop()
  }
}

package dev.firesteel.bench

import dev.firesteel.Firesteel
import org.apache.spark.SparkContext
import org.apache.spark.sql.SparkSession
import org.apache.spark.storage.StorageLevel

/** What the ledger costs, and how good its advice is. Arguments: the scenario, then its own. */
object MonitoringBench {
  def main(args: Array[String]): Unit = args(0) match {
    case "cost" => cost()
    case "advice" => advice(args.toSeq.tail)
    case _ => levels(args(1), args.toSeq.drop(2))
  }

  /** Jobs of 10,000 tasks that each read one tiny block, with the ledger on and off in turn in one JVM. */
  private def cost(): Unit = {
    def run(ledger: Boolean) = {
      val spark = new SparkContext(Measure.conf.set("spark.firesteel.ledger", ledger.toString))
      val cached = spark.parallelize(1 to 100000, 10000).persist(StorageLevel.MEMORY_ONLY_SER)
      cached.count()
      val seconds = Measure.seconds(cached.count())
      spark.stop()
      ledger -> seconds
    }
    Seq(true, false).foreach(run)
    val runs = Seq.fill(4)(Seq(true, false, false, true)).flatten.map(run)
    def times(ledger: Boolean) = runs.filter(_._1 == ledger).map(_._2)
    Measure.report("on" -> times(true), "off" -> times(false))
  }

  private def advice(tables: Seq[String]): Unit = {
    val spark = SparkSession.builder().getOrCreate()
    val figures = tables.map { name =>
      val table = spark.read.parquet(DataFrameTables.path(name))
      val estimate = Firesteel.advise(table, 3).sizeBytes
      name -> Firesteel
        .cached(table, name)
        .use(_ => Seq(Long.box(estimate), Firesteel.report(spark).totals.get("memory_bytes")))
    }
    Measure.report(figures: _*)
    spark.stop()
  }

  /** A first pass, a later pass and the size, for records that are parsed from text. */
  private def levels(kind: String, names: Seq[String]): Unit = {
    val spark = SparkSession.builder().getOrCreate()
    val path = s"${sys.env("TPCH_DIR")}/lineitem.tbl"
    def measure(level: StorageLevel) = {
      val pass =
        if (kind == "rdd") {
          val items = spark.sparkContext.textFile(Seq.fill(4)(path).mkString(",")).map(LineItem.parse)
          if (level.isValid) items.persist(level)
          () => items.filter(_.comment.length > 30).count()
        } else {
          val table = spark.read.option("sep", "|").schema(Schema).csv(path)
          if (level.isValid) table.persist(level)
          () => table.where("length(comment) > 30").groupBy("flag").sum("price").count()
        }
      val times = Seq.fill(4)(Measure.seconds(pass()))
      val cache = Firesteel.report(spark).caches
      val figures =
        Seq("memory_bytes", "disk_bytes").map(key => if (cache.isEmpty) Int.box(0) else cache.get(0).get(key))
      Firesteel.release(spark, "*")
      Seq[Any](times.head, Measure.median(times.tail)) ++ figures
    }
    val levels = names.map(name => name -> StorageLevel.fromString(name))
    Measure.report(Seq.fill(2)(levels.map { case (name, level) => name -> measure(level) }).last: _*)
    spark.stop()
  }

  private val Schema =
    "id long, part long, supplier long, line int, quantity double, price double, discount double, tax double, " +
      "flag string, status string, shipped date, committed date, received date, instruction string, mode string, comment string"
}

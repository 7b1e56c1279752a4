package dev.firesteel.sql

import java.nio.file.Files

import dev.firesteel.SparkSuite
import org.apache.spark.ml.functions.array_to_vector
import org.apache.spark.sql.functions.expr
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.{DataFrame, SparkSession}
import org.scalatest.BeforeAndAfterAll

/** Caches built from the vectors of Spark's file readers, in each form that those take. */
class FileVectorsSuite extends SparkSuite with BeforeAndAfterAll {
  import Answers._

  private lazy val spark: SparkSession =
    start("local[1]", BatchKey -> "130", "spark.sql.parquet.columnarReaderBatchSize" -> "100")

  override def afterAll(): Unit = spark.stop()

  private def table: DataFrame = {
    def sparse(every: Int, value: String) = s"if(id % $every = 1, null, $value)"
    val types = Seq("tinyint", "smallint", "int", "bigint", "float", "double", "decimal(5,1)", "decimal(15,2)")
    val flat = (types :+ "decimal(30,2)").map(name => s"cast(id * 7 % 40 as $name)") ++
      Seq("id % 3 = 0", "repeat('é', id % 4)", "binary(string(id))")
    val leaves = s"struct(${flat.map(sparse(5, _)).mkString(", ")})"
    val nested = Seq(
      leaves,
      s"array_repeat($leaves, int(id % 3))",
      s"map(string(id), ${sparse(4, "array(array(id, null), null, array())")})",
      s"named_struct('a', ${sparse(3, "named_struct('b', sequence(0, id % 4))")})"
    )
    val columns = flat ++ (flat ++ nested).map(sparse(7, _))
    spark.range(0, 400, 1, 1).selectExpr(columns.zipWithIndex.map { case (value, n) => s"$value as c$n" }: _*)
  }

  private def written(frame: DataFrame, format: String, options: (String, String)*): String = {
    val path = Files.createTempDirectory("table").toString
    frame.write.mode("overwrite").options(options.toMap).format(format).save(path)
    path
  }

  private def check(frame: => DataFrame): Unit = withConf(spark, "spark.sql.codegen.maxFields" -> 500) {
    assert(frame.queryExecution.sparkPlan.supportsColumnar)
    sameWhenCached(frame)()
    val all = frame.cache().select("*")
    all.collect()
    assert(takesVectors(scans(all).head))
    spark.catalog.clearCache()
  }

  for (dictionary <- Seq("true", "false"); (version, offHeap) <- Seq("v1" -> false, "v2" -> true))
    test(s"Parquet $version, dictionary $dictionary, off-heap vectors $offHeap") {
      val options = Seq("enable.dictionary" -> dictionary, "writer.version" -> version, "page.row.count.limit" -> "64")
      val path = written(table, "parquet", options.map { case (key, value) => s"parquet.$key" -> value }: _*)
      withConf(spark, "spark.sql.columnVector.offheap.enabled" -> offHeap)(check(spark.read.parquet(path)))
    }

  test("ORC") {
    val path = written(table, "orc")
    check(spark.read.orc(path))
  }

  test("fields that a file lacks, and partition columns") {
    val stored = spark.range(0, 300, 1, 1).selectExpr("if(id % 5 = 0, null, struct(id)) as s", "array(struct(id)) as a")
    val root = Files.createTempDirectory("partitioned")
    stored.write.parquet(s"$root/part=x")
    val wider = "struct<id: bigint, text: string, items: array<int>, inner: struct<n: int>>"
    val schema = StructType.fromDDL(s"s $wider, a array<$wider>, gone map<int, $wider>, part string")
    check(spark.read.schema(schema).parquet(root.toString))
  }

  test("ML vectors") {
    val vectors = spark.range(300).select(array_to_vector(expr("array_repeat(id / 3, int(id % 5))")).as("v"))
    sameWhenCached(spark.read.parquet(written(vectors, "parquet")))()
  }
}

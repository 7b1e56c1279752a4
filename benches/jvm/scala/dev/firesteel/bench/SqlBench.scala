package dev.firesteel.bench

import java.io.File

import com.fasterxml.jackson.databind.ObjectMapper
import org.apache.spark.sql.SparkSession

/** Times each statement of a JSON list, in turn. Argument: that file. */
object SqlBench {
  def main(args: Array[String]): Unit = {
    val spark = SparkSession.builder().config("spark.sql.shuffle.partitions", "2").getOrCreate()
    val runs = new ObjectMapper().readValue(new File(args(0)), classOf[Array[String]]).map(QueryBench.run(spark, _))
    Measure.report("answers" -> runs.map(_._1), "seconds" -> runs.map(_._2))
    spark.stop()
  }
}

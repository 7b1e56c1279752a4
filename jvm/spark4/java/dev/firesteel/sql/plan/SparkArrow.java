package dev.firesteel.sql.plan;

import java.io.OutputStream;
import org.apache.spark.sql.execution.arrow.ArrowBatchStreamWriter;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.StructType;

/** How Spark 4 makes Arrow batches for Python. */
final class SparkArrow {
  private SparkArrow() {}

  /** Spark's writer begins with the schema. The method that converts one differs by release. */
  static void writeSchema(StructType columns, String zone, boolean hasLargeText, OutputStream out) {
    new ArrowBatchStreamWriter(columns, out, zone, true, hasLargeText);
  }

  /** A partition with no row has no batch. */
  static void writeEmptyPartition(
      StructType columns, String zone, boolean hasLargeText, int rowsOnDriver, OutputStream out) {}

  static boolean collectsLargeText(SQLConf conf) {
    return conf.arrowUseLargeVarTypes();
  }

  /** Called in a task, which is where Spark reads the setting. */
  static int rowsForWorker(int onDriver) {
    return SQLConf.get().arrowMaxRecordsPerBatch();
  }

  /** Called in a task. Spark takes the greatest value of the setting for no limit. */
  static long bytesForWorker() {
    long most = SQLConf.get().arrowMaxBytesPerBatch();
    return most == Integer.MAX_VALUE ? Long.MAX_VALUE : most;
  }
}

package dev.firesteel.sql.plan;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.Channels;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.VectorUnloader;
import org.apache.arrow.vector.ipc.WriteChannel;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.apache.arrow.vector.ipc.message.MessageSerializer;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.ArrowUtils;

/** How Spark 3 makes Arrow batches for Python. */
final class SparkArrow {
  private SparkArrow() {}

  static void writeSchema(StructType columns, String zone, boolean hasLargeText, OutputStream out)
      throws IOException {
    MessageSerializer.serialize(
        new WriteChannel(Channels.newChannel(out)),
        ArrowUtils.toArrowSchema(columns, zone, true, hasLargeText));
  }

  /** With no limit on its rows, a partition is always one batch, even if it has none. */
  static void writeEmptyPartition(
      StructType columns, String zone, boolean hasLargeText, int rowsOnDriver, OutputStream out)
      throws IOException {
    if (rowsOnDriver > 0) return;
    Schema schema = ArrowUtils.toArrowSchema(columns, zone, true, hasLargeText);
    try (VectorSchemaRoot root = VectorSchemaRoot.create(schema, ArrowUtils.rootAllocator());
        ArrowRecordBatch batch = new VectorUnloader(root).getRecordBatch()) {
      MessageSerializer.serialize(new WriteChannel(Channels.newChannel(out)), batch);
    }
  }

  static boolean collectsLargeText(SQLConf conf) {
    return false;
  }

  /** Called in a task, with the setting that the driver had when the query began to run. */
  static int rowsForWorker(int onDriver) {
    return onDriver;
  }

  static long bytesForWorker() {
    return Long.MAX_VALUE;
  }
}

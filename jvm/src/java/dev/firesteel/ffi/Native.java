package dev.firesteel.ffi;

import java.io.IOException;
import java.util.function.LongConsumer;

/**
 * Internal. The exports of libfiresteel.
 *
 * <p>Stores, drafts and leases are handles. Using a stale one throws an {@link IOException}, and
 * giving one up twice is harmless. Damaged data throws a {@link java.io.StreamCorruptedException}.
 */
public final class Native {
  public static final int ABI_VERSION = 7;

  private Native() {}

  static native int abiVersion();

  /** Stores some columns and reads them back. It throws if they differ. */
  static native void selfTest() throws IOException;

  /**
   * Encodes a batch into {@code out[0]}, which is replaced if too short, and returns its length.
   *
   * @param layout five slots a column: kind, index in the batch, values, dictionary entries or -1,
   *     and the trials that the codecs have paused
   * @param arrays five slots a column: values or offsets, text, dictionary codes, the memo for text
   */
  static native int encode(int[] layout, Object[] arrays, int compression, Object[] out)
      throws IOException;

  /** As {@link #encode}, into a buffer of the draft's, where it stays until the next. */
  static native int stage(long store, long draft, int[] layout, Object[] arrays, int compression)
      throws IOException;

  static native void appendStaged(long store, long draft) throws IOException;

  static native void readStaged(long store, long draft, byte[] target) throws IOException;

  /** How many bytes of freed blocks may stay resident for a second, for new blocks to reuse. */
  static native void limitSpare(long store, long bytes);

  /** Decodes the columns that {@code layout} names, replacing any array that is too short. */
  static native void decodeBytes(byte[] source, int from, int length, int[] layout, Object[] arrays)
      throws IOException;

  /**
   * As {@link #decodeBytes}, from a block in place.
   *
   * @param layout a column's last slot is 1 if values that are stored as they are may stay in the
   *     block. It becomes their offset in the batch, or else 0.
   */
  static native void decodeBlock(
      long store, long lease, long offset, int length, int[] layout, Object[] arrays)
      throws IOException;

  /** Throws unless every column of a batch has its checksum. */
  static native void checkBytes(byte[] source, int from, int length) throws IOException;

  /** As {@link #checkBytes}, in a block. */
  static native void checkBlock(long store, long lease, long offset, int length) throws IOException;

  /** As {@link #checkBlock}, for only these columns. */
  static native void checkColumns(long store, long lease, long offset, int length, int[] columns)
      throws IOException;

  /** For a file of batches. One with a length of 0 ends it. */
  static native void writeBatchHeader(
      int number, int rows, long decodedBytes, int length, byte[] out);

  /** Fills {@code out} with the batch's rows, its decoded bytes and its length, and a 0. */
  static native void readBatchHeader(byte[] bytes, int number, long[] out) throws IOException;

  /** Puts those in {@code out[0]} for each batch of a block, with its offset for the 0. */
  static native void listBatches(long store, long lease, long length, Object[] out)
      throws IOException;

  /** What a running scan calls. {@code Host} in {@code ask.rs} describes each. */
  public interface Callbacks {
    int answer(int question, int count, int mostBytes);

    boolean mayHold(long bytes);
  }

  /** Gives the rows of a lookup table, in the arrays that a scan's answers would be in. */
  public interface RowSource {
    /** Counts them. There is none at the end. */
    int nextRows();
  }

  /** {@code kinds} is the JSON that {@code lookup.rs} describes. */
  static native long buildLookup(byte[] kinds, RowSource rows, Object[] exchange)
      throws IOException;

  static native long lookupBytes(long lookup) throws IOException;

  /** Scans that use it keep it alive. */
  static native void closeLookup(long lookup);

  /** A scan of cached batches. {@code Program} writes its program. */
  static native long openScan(byte[] program, long[] lookups) throws IOException;

  static native void closeScan(long scan);

  /**
   * Goes on to a batch, and keeps its blocks alive until the next. Returns false if it is skipped.
   *
   * @param parts of each stored batch of these rows: its store, lease, offset and length, and where
   *     its statistics start. With a lease of 0 it is {@code onHeap}.
   * @param fields of each: its part, and its ordinal, first flat column and width there. There is
   *     none if one part is the whole batch.
   */
  static native boolean scanBatch(
      long scan, long[] parts, byte[] onHeap, int[] fields, int rows, long decodedBytes)
      throws IOException;

  /** Ends a partition. After the last there is no further batch. */
  static native void scanFinish(long scan, boolean isLast) throws IOException;

  /**
   * Runs until some rows are ready, and counts them. It gives 0 if it needs a batch, and -1 if
   * Spark has failed.
   */
  static native int scanAdvance(long scan, Callbacks host, Object[] exchange) throws IOException;

  /** How many stored rows it has dropped since the last call. */
  static native long scanDropped(long scan) throws IOException;

  /** As {@link #decodeBytes}, for the rows that pass. */
  static native void scanColumns(long scan, int[] layout, Object[] arrays) throws IOException;

  /** Readies the passing rows for Arrow's batches, once those before them have all been taken. */
  static native void scanArrowLoad(long scan, byte[] forms) throws IOException;

  /**
   * Adds those rows to a batch. If that ends it, puts its nodes in {@code out[0]} and the lengths
   * of its buffers in {@code out[1]}, and counts its rows. Otherwise it returns 0.
   */
  static native int scanArrowCut(
      long scan, int maxRows, long maxBytes, boolean isLast, Object[] out) throws IOException;

  /** Fills {@code piece} with the next bytes of that batch's body. */
  static native void scanArrowRead(long scan, byte[] piece) throws IOException;

  /** Puts the next rows in {@code out[0]} and their ends in {@code out[1]}, and counts them. */
  static native int scanRows(long scan, Object[] out) throws IOException;

  static native long openStore(long budget);

  static native void closeStore(long store);

  /** Fills {@code out} with memory bytes, blocks, mapped bytes, mappings and handles. */
  static native void usage(long store, long[] out);

  /** What a draft occupies once there is room for {@code length} bytes. */
  static native long capacityFor(long length);

  static native long begin(long store) throws IOException;

  /** Makes room for {@code length} bytes in all, unless the budget or the OS refuses. */
  static native boolean reserve(long store, long draft, long length) throws IOException;

  static native void append(long store, long draft, byte[] source, int from, int length)
      throws IOException;

  static native void discard(long store, long draft);

  /** Returns a lease. The checksums of a block that is not {@code trusted} are always verified. */
  static native long seal(long store, long draft, boolean trusted) throws IOException;

  /** {@code whole} asks the kernel to read ahead. */
  static native long map(long store, String path, long length, boolean whole) throws IOException;

  /** Queues a block to be written to a file. Returns a ticket, or 0 if the queue is full. */
  static native long writeAhead(long store, long lease, String path) throws IOException;

  /** Ends that write. Returns whether the file is whole and wanted; if not, it is gone. */
  static native boolean settle(long store, long ticket, boolean wanted);

  static native long share(long store, long lease) throws IOException;

  static native void release(long store, long lease);

  static native long footprint(long store, long lease) throws IOException;

  static native void read(long store, long lease, long offset, byte[] target, int from, int length)
      throws IOException;

  /** Gives {@code use} the address of some bytes of a block in memory, valid until it returns. */
  static native void lend(long store, long lease, long offset, int length, LongConsumer use)
      throws IOException;

  // A ranking knows a block as its RDD's id in the high half of a long, and its partition in the
  // low. An exit is 0 for a loss, 1 for a write to disk, and 2 for a file that is written already.

  static native long openRanking(boolean byValue);

  static native void closeRanking(long ranking);

  static native void setPriority(long ranking, int dataset, int priority);

  static native void touch(long ranking, long block);

  /** {@code nanos} is negative if the block was computed elsewhere. */
  static native void admit(long ranking, long block, long bytes, long nanos, int exit, int group);

  static native void setExit(long ranking, long block, int exit);

  static native void leave(long ranking, long block);

  static native void forget(long ranking, int dataset);

  /**
   * @param block the newcomer, or -1 for execution, or -2 for the blocks to write ahead
   * @param cost its nanoseconds for each byte so far, or negative
   * @param group the only one that it may take from, or -1
   */
  static native long[] victims(
      long ranking,
      long block,
      float cost,
      int exit,
      int group,
      long bytes,
      long[] busy,
      boolean diskHasRoom);
}

package dev.firesteel.util

import org.apache.spark.storage.StorageLevel

private[firesteel] object StorageLevels {

  /** As users write it. */
  def nameOf(level: StorageLevel): String =
    if (!level.isValid) "NONE"
    else {
      val place =
        if (!level.useMemory) "DISK_ONLY"
        else if (level.useOffHeap) "OFF_HEAP"
        else (if (level.useDisk) "MEMORY_AND_DISK" else "MEMORY_ONLY") + (if (level.deserialized) "" else "_SER")
      if (level.replication > 1) s"${place}_${level.replication}" else place
    }
}

package dev.firesteel.sql.files

import scala.util.Try

import dev.firesteel.store.files.NotKept
import org.apache.hadoop.conf.Configuration
import org.apache.orc.{OrcFile, StripeInformation}
import org.apache.parquet.HadoopReadOptions
import org.apache.parquet.hadoop.ParquetFileReader
import org.apache.parquet.hadoop.metadata.BlockMetaData
import org.apache.parquet.hadoop.util.HadoopInputFile
import org.apache.spark.sql.execution.datasources.{FileFormat, PartitionedFile}

/** A reader whose rows depend on nothing but the file, its options and the session's settings.
  *
  * @param detail what else of the reader itself can change its rows
  */
private[firesteel] sealed abstract class SourceFormat(val name: String, val detail: String = "") extends Serializable {

  /** Throws unless this user may decrypt the file. Reading its bytes does not prove that. */
  def requireKeys(split: PartitionedFile, conf: Configuration, isDiskEncrypted: Boolean): Unit = ()
}

private[firesteel] object SourceFormat {
  case object Csv extends SourceFormat("csv")
  case object Json extends SourceFormat("json")

  /** It belongs to the split that holds the byte at `mark`. */
  final case class RowGroup(mark: Long, rows: Long)

  /** Each column is read apart from the others, and filters only skip rows. */
  sealed abstract class Columnar(name: String, detail: String) extends SourceFormat(name, detail) {

    /** From the footer. Throws `NotKept` if the file is encrypted in a way that keeps it out. */
    def groupsIn(split: PartitionedFile, conf: Configuration, isDiskEncrypted: Boolean): Seq[RowGroup]
  }

  final case class Parquet(flavour: String, mapping: String) extends Columnar(flavour, mapping) {
    override def groupsIn(split: PartitionedFile, conf: Configuration, isDiskEncrypted: Boolean): Seq[RowGroup] = {
      val options = HadoopReadOptions.builder(conf, split.toPath).withRange(split.start, split.start + split.length)
      val file = ParquetFileReader.open(HadoopInputFile.fromPath(split.toPath, conf), options.build())
      try {
        if (file.getFileMetaData.getEncryptionType.name != "UNENCRYPTED") {
          if (!isDiskEncrypted) throw NotKept.Encrypted
          // A column's description is under that column's key, so this fails unless the user has them all.
          file.getRowGroups.forEach(_.getColumns.forEach(_.getValueCount))
        }
        file.getRowGroups.toArray(Array.empty[BlockMetaData]).toVector.map { group =>
          val mark = if (group.getColumns.isEmpty) 0 else group.getStartingPos + group.getCompressedSize / 2
          RowGroup(mark, group.getRowCount)
        }
      } finally file.close()
    }

    /** An entry that was filled without this setting, which is in its key, holds only what needs no decrypting. */
    override def requireKeys(split: PartitionedFile, conf: Configuration, isDiskEncrypted: Boolean): Unit =
      if (conf.get("parquet.crypto.factory.class") != null) groupsIn(split, conf, isDiskEncrypted)
  }

  /** It gives masked values to a user who lacks a key, so an encrypted file is never kept. */
  case object Orc extends Columnar("orc", "") {
    override def groupsIn(split: PartitionedFile, conf: Configuration, isDiskEncrypted: Boolean): Seq[RowGroup] = {
      val file = OrcFile.createReader(split.toPath, OrcFile.readerOptions(conf))
      def isInSplit(offset: Long) = offset >= split.start && offset < split.start + split.length
      try
        if (file.getEncryptionVariants.nonEmpty) throw NotKept.Encrypted
        else
          file.getStripes.toArray(Array.empty[StripeInformation]).toVector.collect {
            case stripe if isInSplit(stripe.getOffset) => RowGroup(stripe.getOffset, stripe.getNumberOfRows)
          }
      finally file.close()
    }
  }

  /** By the exact class, since a subclass may do more. */
  def of(format: FileFormat): Option[SourceFormat] =
    format.getClass.getName.stripPrefix("org.apache.spark.sql.") match {
      case "execution.datasources.csv.CSVFileFormat" => Some(Csv)
      case "execution.datasources.json.JsonFileFormat" => Some(Json)
      case "execution.datasources.orc.OrcFileFormat" => Some(Orc)
      case "execution.datasources.parquet.ParquetFileFormat" => Some(Parquet("parquet", ""))
      case "delta.DeltaParquetFileFormat" => Try(Parquet("delta", Delta.mappingOf(format))).toOption
      case _ => None
    }
}

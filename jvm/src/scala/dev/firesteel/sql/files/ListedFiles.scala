package dev.firesteel.sql.files

import dev.firesteel.store.files.ListedFile
import org.apache.spark.sql.catalyst.expressions.{Expression, PlanExpression}
import org.apache.spark.sql.execution.datasources.CatalogFileIndex
import org.apache.spark.sql.execution.{FileSourceScanExec, SQLExecution}

/** The files that a scan would read now, before dynamic pruning. A plan may run much later, and must then see what has been
  * added. So this never asks the scan, which would keep its listing.
  */
private[files] object ListedFiles {
  def of(scan: FileSourceScanExec): IndexedSeq[ListedFile] = {
    val session = scan.relation.sparkSession
    val isRunning = session.sparkContext.getLocalProperty(SQLExecution.EXECUTION_ID_KEY) != null
    val index = scan.relation.location match {
      // This kind of index lists each partition only when it is first asked, and then keeps that listing too.
      case catalog: CatalogFileIndex if !isRunning => new CatalogFileIndex(session, catalog.table, catalog.sizeInBytes)
      case other => other
    }
    val folders = Delta.preparedFilters(index) match {
      case Some(filters) => index.listFiles(filters, Nil)
      case None => index.listFiles(static(scan.partitionFilters), static(scan.dataFilters))
    }
    val files = folders.iterator.flatMap(_.files)
    files.map(file => new ListedFile(file.getLen, file.getModificationTime, file.getPath.toString)).toVector
  }

  private def static(filters: Seq[Expression]) = filters.filterNot(_.exists(_.isInstanceOf[PlanExpression[_]]))
}

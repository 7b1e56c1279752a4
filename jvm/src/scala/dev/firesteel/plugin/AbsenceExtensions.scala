package dev.firesteel.plugin

import dev.firesteel.util.BestEffort
import org.apache.spark.annotation.Private
import org.apache.spark.sql.{SparkSessionExtensions, SparkSessionExtensionsProvider}
import org.apache.spark.{SparkContext, SparkEnv}

/** Spark finds this on the class path, so it runs even where no setting names Firesteel. */
@Private final class AbsenceExtensions extends SparkSessionExtensionsProvider {
  override def apply(extensions: SparkSessionExtensions): Unit = BestEffort("tell whether it is on") {
    for (_ <- Option(SparkEnv.get); spark = SparkContext.getOrCreate(); _ <- Absence.causeIn(spark)) {
      Absence.notice(spark)
      if (DriverServices.current.nonEmpty) new SqlExtensions().apply(extensions) else SqlFunctions.addStatus(extensions)
    }
  }
}

package dev.firesteel.plugin

import dev.firesteel.conf.Settings
import dev.firesteel.monitor.ledger.DataFrameTracker
import dev.firesteel.sql.auto.AutomaticCaching
import dev.firesteel.sql.plan._
import dev.firesteel.util.BestEffort
import org.apache.spark.annotation.Private
import org.apache.spark.sql.SparkSessionExtensions
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.catalyst.trees.TreeNode
import org.apache.spark.sql.execution.firesteel.SqlInternals
import org.apache.spark.sql.execution.{ColumnarRule, SparkPlan}
import org.apache.spark.sql.internal.SQLConf

/** The plugin adds it to `spark.sql.extensions`. */
@Private final class SqlExtensions extends (SparkSessionExtensions => Unit) {
  override def apply(extensions: SparkSessionExtensions): Unit = {
    Installation.checked(SqlInternals.check(forLedger = DriverServices.current.nonEmpty))
    SqlExtensions.guardSettings
    extensions.injectColumnar { _ =>
      new ColumnarRule {
        override def preColumnarTransitions: Rule[SparkPlan] =
          new InTurn(new ShowToLedger[SparkPlan](_.executing(_)), DriverCalls.MakeTexts)
        override def postColumnarTransitions: Rule[SparkPlan] = new InTurn(
          new FileCacheScans(() => Installation.files),
          new NativeScans((scan, obstacle) => SqlExtensions.tellLedger(_.declined(scan, obstacle))),
          new Packs,
          new AutomaticCaching(() => DriverServices.current.flatMap(_.automatic))
        )
      }
    }
    KeptSchemas.addTo(extensions, () => Installation.files)
    extensions.injectQueryStageOptimizerRule(_ => new PackedFills)
    extensions.injectPreCBORule(_ => new ColumnStatistics)
    extensions.injectPlannerStrategy(new MeasuredJoins(_))
    extensions.injectPlannerStrategy(_ => ArrowBatches)
    // This is the one point where both a query and `cache()` pass on the user's thread.
    extensions.injectPlanNormalizationRule(session => new ShowToLedger[LogicalPlan](_.planning(session, _)))
    BestEffort("add its functions to SQL")(SqlFunctions.addAll(extensions))
  }
}

private object SqlExtensions {

  /** Has `SET` refuse a bad value. Once set, it would fail the planning of every statement, even the one that resets it. */
  lazy val guardSettings: Unit = {
    // Another class loader's copy of this object may have been here before.
    val known = new SQLConf
    for (setting <- Settings.ofSessions if !known.isModifiable(setting.key))
      SQLConf.buildConf(setting.key).internal().stringConf.transform { text => setting.read(text); text }.createOptional
  }

  def tellLedger(news: DataFrameTracker => Unit): Unit =
    BestEffort("follow cached DataFrames")(DriverServices.current.foreach(services => news(services.dataFrames)))
}

private final class InTurn(rules: Rule[SparkPlan]*) extends Rule[SparkPlan] {
  override def apply(plan: SparkPlan): SparkPlan = rules.foldLeft(plan)((soFar, rule) => rule(soFar))
}

/** A rule that changes nothing, and shows the ledger each plan. */
private final class ShowToLedger[P <: TreeNode[_]](see: (DataFrameTracker, P) => Unit) extends Rule[P] {
  override def apply(plan: P): P = {
    SqlExtensions.tellLedger(see(_, plan))
    plan
  }
}

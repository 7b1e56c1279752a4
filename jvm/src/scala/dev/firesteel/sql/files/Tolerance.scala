package dev.firesteel.sql.files

import scala.util.control.NonFatal

import dev.firesteel.sql.program.{Conjuncts, Effects, Program, ProgramBuilder, ScanProgram, Unsupported}
import dev.firesteel.sql.scan.CachedBatchReader
import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression, PlanExpression}
import org.apache.spark.sql.columnar.CachedBatch
import org.apache.spark.sql.internal.SQLConf

/** Whether a query may be given rows that Spark's reader would have dropped. Its filter drops them too, but might fail first. */
private[firesteel] sealed trait Tolerance

private[firesteel] object Tolerance {
  case object AnyRows extends Tolerance

  /** It is not deterministic, or calls a user's function. */
  case object SparksRows extends Tolerance

  /** Any rows, once the filter has been tried on all of a split and has raised no error. */
  final class IfNoneFails private[Tolerance] (@transient private val program: Program) extends Tolerance {
    def bind(conf: SQLConf): Trial = new Trial(program.bind(Map.empty, conf))
  }

  final class Trial(program: ScanProgram) extends Serializable {
    def passes(batches: Iterator[CachedBatch]): Boolean = {
      val reader = new CachedBatchReader(program, batches)
      try reader.rows.forall(_ => true)
      catch { case NonFatal(_) => false }
      finally reader.close()
    }
  }

  /** For a filter that matters to which rows reach its parts that can fail. */
  def ofRisky(condition: Expression, columns: Seq[Attribute], isGenerated: Boolean): Tolerance = {
    val builder = new ProgramBuilder(columns)
    val tried = Conjuncts.inGeneratedOrder(condition).reverse.dropWhile(!builder.mayFail(_)).reverse
    // A subquery has no value yet. With a safe part left out, the trial only sees more rows.
    val (waiting, known) = tried.partition(_.exists(_.isInstanceOf[PlanExpression[_]]))
    if (!isGenerated || !condition.deterministic || !Effects.isPure(condition) || waiting.exists(builder.mayFail))
      SparksRows
    else
      Unsupported
        .attempt {
          builder.skipBy(known.takeWhile(!builder.mayFail(_)))
          builder.filter(known)
          new IfNoneFails(builder.rows(Nil))
        }
        .getOrElse(SparksRows)
  }
}

package dev.firesteel.sql.scan

import java.util.Arrays

import scala.util.control.NonFatal

import dev.firesteel.ffi.Exchange
import dev.firesteel.sql.program.{Question, ScanProgram}
import org.apache.spark.TaskContext
import org.apache.spark.sql.catalyst.expressions.codegen.GenerateUnsafeProjection
import org.apache.spark.sql.catalyst.expressions.{
  Expression,
  InterpretedUnsafeProjection,
  Literal,
  UnsafeProjection,
  UnsafeRow
}
import org.apache.spark.sql.execution.ScalarSubquery
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.unsafe.Platform

/** Answers a scan's questions with Spark's own expressions, which give the right value or the right error. */
private final class SparkAnswers(program: ScanProgram) {
  import SparkAnswers._

  /** Each is compiled when it is first asked, which for unusual rows is seldom. */
  private[this] val compiled = new Array[UnsafeProjection](program.questions.size)

  /** The scan goes on with only the rows before one that fails, so the last failure is that of the first row. */
  var failure: Throwable = _

  /** Spark would have generated its code on the driver, whose settings do not reach every task. */
  private lazy val settings = {
    val conf = new SQLConf
    for ((key, value) <- program.settings) conf.setConfString(key, value)
    conf
  }

  def compile(results: Seq[Expression], sharesWork: Boolean): UnsafeProjection = SQLConf.withExistingConf(settings) {
    val bound = results.map(_.transform { case subquery: ScalarSubquery =>
      Literal(program.results(subquery.exprId), subquery.dataType)
    }.freshCopyIfContainsStatefulExpression())
    val mayGenerate = !settings.getConfString(SQLConf.CODEGEN_FACTORY_MODE.key).equalsIgnoreCase("NO_CODEGEN")
    val projection =
      if (sharesWork || !mayGenerate) UnsafeProjection.create(bound)
      else
        try GenerateUnsafeProjection.generate(bound, false)
        catch { case NonFatal(_) => InterpretedUnsafeProjection.createProjection(bound) }
    projection.initialize(TaskContext.getPartitionId())
    projection
  }

  /** See `Host` in `ask.rs`. Returns how many rows it has answered. */
  def answer(number: Int, exchange: Exchange, count: Int, mostBytes: Int): Int = {
    val question = program.questions(number)
    if (compiled(number) == null) compiled(number) = compile(question.results, question.sharesWork)
    if (exchange.answerEnds.length < count) exchange.answerEnds = new Array[Int](count)
    var answered = 0
    var failures = 0
    while (answered < count && endOf(exchange, answered) < mostBytes && (failures == 0 || question.isSpeculative)) {
      // Exceptions are slow, and the scan asks again about each such row that it turns out to need.
      if (failures < MostFailures)
        answered = answerFrom(answered, question, compiled(number), exchange, count, mostBytes)
      if (answered < count && endOf(exchange, answered) < mostBytes) {
        exchange.answerEnds(answered) = endOf(exchange, answered)
        answered += 1
        failures += 1
      }
    }
    answered
  }

  /** Returns the row that it has stopped at. */
  private def answerFrom(
      first: Int,
      question: Question,
      project: UnsafeProjection,
      exchange: Exchange,
      count: Int,
      mostBytes: Int
  ): Int = {
    val arguments = new UnsafeRow(question.arguments)
    val (questions, questionEnds, ends) = (exchange.questions, exchange.questionEnds, exchange.answerEnds)
    var answers = exchange.answers
    var row = first
    var start = if (first == 0) 0 else questionEnds(first - 1)
    var end = endOf(exchange, first)
    try
      while (row < count && end < mostBytes) {
        arguments.pointTo(questions, Platform.BYTE_ARRAY_OFFSET.toLong + start, questionEnds(row) - start)
        val result = project(arguments)
        val length = result.getSizeInBytes
        if (answers.length - end < length) answers = Arrays.copyOf(answers, grown(end, length))
        copy(result, answers, end)
        start = questionEnds(row)
        end += length
        ends(row) = end
        row += 1
      }
    catch { case thrown @ (NonFatal(_) | _: StackOverflowError) => if (!question.isSpeculative) failure = thrown }
    exchange.answers = answers
    row
  }
}

private object SparkAnswers {
  private final val MostFailures = 16

  private def endOf(exchange: Exchange, answered: Int) = if (answered == 0) 0 else exchange.answerEnds(answered - 1)

  private def grown(used: Int, more: Int) =
    math.max(math.min(used * 2L, Int.MaxValue - 16L).toInt, Math.addExact(used, more))

  /** Most results are one number, for which a call to copy memory costs more than the rest of the loop. */
  private def copy(row: UnsafeRow, to: Array[Byte], at: Int): Unit = {
    val target = Platform.BYTE_ARRAY_OFFSET.toLong + at
    if (row.getSizeInBytes != 16) row.writeToMemory(to, target)
    else {
      Platform.putLong(to, target, Platform.getLong(row.getBaseObject, row.getBaseOffset))
      Platform.putLong(to, target + 8, Platform.getLong(row.getBaseObject, row.getBaseOffset + 8))
    }
  }
}

package dev.firesteel.sql.program

import java.time.{Instant, ZoneId}
import java.util.Locale

import dev.firesteel.sql.program.Kernels._
import dev.firesteel.sql.program.NativeTypes._
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.types.{DateType, TimestampNTZType, TimestampType}

private[program] object DateFunctions extends FunctionGroup("Dates and times") {
  final val MicrosPerSecond = 1000000L
  final val MicrosPerMinute = 60 * MicrosPerSecond
  final val MicrosPerHour = 60 * MicrosPerMinute
  final val MicrosPerDay = 24 * MicrosPerHour

  // Times outside these are left to Spark.
  private val FirstInstant = Instant.parse("1900-01-02T00:00:00Z")
  private val LastInstant = Instant.parse("2200-01-01T00:00:00Z")

  row[Year]("`year`, `quarter`, `month`, `day`, `dayofyear`")(f => part(f(0), "Year", 6000000))
  row[Quarter]()(f => divideBy(add(part(f(0), "Month", 12), exact(2)), 3))
  row[Month]()(f => part(f(0), "Month", 12))
  row[DayOfMonth]()(f => part(f(0), "Day", 31))
  row[DayOfYear]()(f => part(f(0), "DayOfYear", 366))
  row[WeekDay]("`weekday`, `dayofweek`")(f => sinceMonday(f(0)))
  row[DayOfWeek]()(f => add(modulo(add(f(0), exact(4)), 7), exact(1)))

  row[Hour]("`hour`, `minute`, `second`")(f => modulo(divideBy(localTime(f), MicrosPerHour), 24))
  row[Minute]()(f => modulo(divideBy(localTime(f), MicrosPerMinute), 60))
  row[Second]()(f => modulo(divideBy(localTime(f), MicrosPerSecond), 60))

  row[DateAdd]("`date_add`, `date_sub`, `datediff`")(f => fit(add(f(0), f(1)), f.dataType))
  row[DateSub]()(f => fit(subtract(f(0), f(1)), f.dataType))
  row[DateDiff]()(f => fit(subtract(f(0), f(1)), f.dataType))

  row[UnixTimestamp]("`unix_timestamp` of a timestamp, `timestamp_seconds` of an integer")(seconds)
  row[ToUnixTimestamp]()(seconds)
  row[SecondsToTimestamp]() { f =>
    f.require(isIntegral(f.typeOf(0)))
    fit(multiplyBy(f(0), MicrosPerSecond), f.dataType)
  }

  row[TruncDate]("`trunc`, `date_trunc`, `window`") { f =>
    fit(startOf(f.string(1).toUpperCase(Locale.ROOT), f(0)).getOrElse(f.decline), DateType)
  }
  row[TruncTimestamp]() { f =>
    f.require(f.typeOf(1) == TimestampType && f.dataType == TimestampType)
    truncated(f(1), f.string(0).toUpperCase(Locale.ROOT), f.expression).getOrElse(f.decline)
  }

  // Spark does the formatting, but only once for each day, or for each of the smallest unit that the pattern shows.
  row[DateFormatClass]() { f =>
    val letters = f.string(1).replaceAll("'[^']*'", "").filter(_.isLetter)
    val unit = Seq("DAY" -> "", "HOUR" -> "HhKka", "MINUTE" -> "HhKkam", "SECOND" -> "HhKkams").collectFirst {
      case (name, finer) if letters.forall(("GyMLdDEQq" + finer).contains(_)) => name
    }
    f.require(f.typeOf(0) == TimestampType && !f(0).risks.asks)
    val start = unit.flatMap(truncated(f(0), _, f.expression)).getOrElse(f.decline)
    val time = Computed(start, TimestampType)(f.expression.left.toString)
    f.translator.ask(f.expression.withNewChildren(Seq(time, f.expression.right)))
  }

  /** Of the first child. */
  def localTime(f: Site[TimeZoneAwareExpression]): Node =
    if (f.typeOf(0) == TimestampNTZType) f(0)
    else if (f.typeOf(0) == TimestampType) shift("to_local", f(0), f.expression.zoneId)
    else f.decline

  def fromLocal(time: Node, in: TimeZoneAwareExpression): Node =
    shift("from_local", fit(time, TimestampType), in.zoneId)

  private def part(days: Node, name: String, bound: Int) =
    callWith("date_part", "Ints", Seq(days), Map("part" -> name), bound)

  /** Day 0 was a Thursday. */
  private def sinceMonday(days: Node) = modulo(add(days, exact(3)), 7)

  private def seconds(f: Site[Expression]) =
    if (f.typeOf(0) == TimestampType && f.string(1).nonEmpty) divideBy(f(0), MicrosPerSecond, "TowardZero")
    else f.decline

  private def startOf(unit: String, days: Node): Option[Node] = unit match {
    case "WEEK" => Some(subtract(days, sinceMonday(days)))
    case "MONTH" | "MON" | "MM" => Some(subtract(days, part(days, "IntoMonth", 31)))
    case "QUARTER" => Some(subtract(days, part(days, "IntoQuarter", 92)))
    case "YEAR" | "YYYY" | "YY" => Some(subtract(days, part(days, "IntoYear", 366)))
    case _ => None
  }

  private def truncated(time: Node, unit: String, in: TimeZoneAwareExpression): Option[Node] = {
    val local = shift("to_local", time, in.zoneId)
    unit match {
      case "MILLISECOND" => Some(fit(floorTo(time, 1000), TimestampType))
      case "SECOND" => Some(fit(floorTo(time, MicrosPerSecond), TimestampType))
      case "MINUTE" => Some(fromLocal(floorTo(local, MicrosPerMinute), in))
      case "HOUR" => Some(fromLocal(floorTo(local, MicrosPerHour), in))
      case "DAY" | "DD" => Some(fromLocal(floorTo(local, MicrosPerDay), in))
      case _ => startOf(unit, divideBy(local, MicrosPerDay)).map(day => fromLocal(multiplyBy(day, MicrosPerDay), in))
    }
  }

  private def shift(name: String, time: Node, zone: ZoneId): Node = {
    val rules = zone.getRules
    val changes = Iterator
      .iterate(rules.nextTransition(FirstInstant))(last => rules.nextTransition(last.getInstant))
      .takeWhile(change => change != null && change.getInstant.isBefore(LastInstant))
    val periods = (FirstInstant +: changes.map(_.getInstant).toVector :+ LastInstant).map { from =>
      Seq(from.getEpochSecond * MicrosPerSecond, rules.getOffset(from).getTotalSeconds * MicrosPerSecond)
    }
    callWith(name, "Longs", Seq(time), Map("periods" -> periods), BigInt(1) << 53, Risks.Failure)
  }
}

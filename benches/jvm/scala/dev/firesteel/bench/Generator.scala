package dev.firesteel.bench

import java.time.{Instant, LocalDate}
import java.util.{SplittableRandom, UUID}

final case class Click(
    time: Long,
    user: Long,
    session: String,
    event: String,
    url: String,
    referrer: Option[String],
    item: Int,
    price: Double,
    country: String
)

final case class Address(street: String, city: String, postcode: Int)
final case class OrderLine(item: Int, name: String, quantity: Int, price: Double)

final case class Order(
    id: Long,
    customer: Long,
    placed: Long,
    status: String,
    shipTo: Address,
    lines: List[OrderLine],
    attributes: Map[String, String]
)

final case class Features(id: Long, label: Double, values: Array[Float])

final case class Reading(device: UUID, at: Instant, battery: Option[Int], values: Map[String, Double])
final case class LogLine(time: Long, level: String, host: String, message: String, trace: Seq[String])

/** Seeded, synthetic records: skewed keys, rising times, prices in cents and text from a vocabulary. */
final class Generator(seed: Long) {
  import Generator._

  private val random = new SplittableRandom(seed)
  private var clock = 1700000000000L + seed * 86400000L
  private var serial = seed << 32
  private val sessions = Array.fill(5000)(newSession())

  def click(): Click = {
    val slot = random.nextInt(sessions.length)
    if (random.nextInt(20) == 0) sessions(slot) = newSession()
    val (user, session, country) = sessions(slot)
    val item = skewed(200000)
    val url = s"https://shop.example/${Words(item % 40)}/${nameOf(item).replace(' ', '-')}?id=$item"
    val referrer = if (random.nextInt(3) == 0) Some(s"https://${pick(Sites)}/?q=${word()}") else None
    Click(tick(), user, session, pick(Events), url, referrer, item, priceOf(item), country)
  }

  def order(): Order = {
    val lines = List.fill(1 + random.nextInt(6)) {
      val item = skewed(200000)
      OrderLine(item, nameOf(item), skewed(10) + 1, priceOf(item))
    }
    val address =
      Address(s"${1 + random.nextInt(300)} ${word()} road", Words(skewed(2000)), 10000 + random.nextInt(90000))
    val attributes = Map("channel" -> pick(Sites)) ++ Seq("coupon" -> word()).filter(_ => random.nextInt(4) == 0)
    Order(nextId(), skewed(2000000).toLong, tick(), pick(Statuses), address, lines, attributes)
  }

  def numericPair(): (Long, Double) = (skewed(10000000).toLong, random.nextDouble())

  def wordCount(): (String, Int) = (word(), skewed(50) + 1)

  def features(): Features =
    Features(nextId(), random.nextInt(2).toDouble, Array.fill(48)(random.nextDouble(-1, 1).toFloat))

  def reading(): Reading = {
    val device = UUID.nameUUIDFromBytes(random.nextInt(3000).toString.getBytes)
    val values = Words.take(2 + random.nextInt(5)).map(copy(_) -> random.nextInt(4000) / 10.0).toMap
    Reading(device, Instant.ofEpochMilli(tick()), Some(random.nextInt(101)).filter(_ > 20), values)
  }

  def logLine(): LogLine = {
    val user = if (random.nextInt(10) == 0) "\u7528\u6237" + word() else word()
    val message = s"${pick(Events)} by $user took ${skewed(30000)} ms: ${Seq.fill(skewed(20))(word()).mkString(" ")}"
    val trace = List.fill(if (random.nextInt(25) == 0) 8 else 0)(s"at app.${word()}.run(Job.java:${skewed(900)})")
    LogLine(tick(), pick(Statuses), s"node-${random.nextInt(200)}", message, trace)
  }

  def links(): (Long, Array[Long]) = (nextId(), Array.fill(skewed(100))(skewed(50000000).toLong).sorted)

  def payload(): Array[Byte] = Array.fill(1000)(random.nextInt().toByte)

  /** From 0 until `size`, with probability about inverse to rank. */
  private def skewed(size: Int): Int = math.pow(size + 1.0, random.nextDouble()).toInt - 1

  // Copies, as a parser would make them: no engine may gain from shared string objects.
  private def copy(text: String): String = new String(text.toCharArray)

  private def pick(from: IndexedSeq[String]): String = copy(from(skewed(from.length)))

  private def word(): String = pick(Words)

  private def newSession() =
    (skewed(2000000).toLong, f"${random.nextLong()}%016x${random.nextLong()}%016x", pick(Countries))

  private def tick(): Long = {
    clock += random.nextInt(200)
    clock
  }

  private def nextId(): Long = {
    serial += 1 + random.nextInt(4)
    serial
  }
}

object Generator {
  private val Events = Vector("view", "scroll", "click", "search", "add_to_cart", "purchase")
  private val Statuses = Vector("delivered", "shipped", "paid", "open", "returned")
  private val Sites = Vector("search.example", "social.example", "mail.example", "news.example", "video.example")
  private val Countries = "US DE GB IN BR FR JP CA MX ES IT NL SE PL KR AU".split(" ").toVector

  private val Words: Vector[String] = {
    val random = new SplittableRandom(1)
    def oneOf(parts: String) = parts.split(" ")(random.nextInt(parts.count(_ == ' ') + 1))
    def syllable =
      oneOf("b c d f g h l m n p r s t v w st tr ch") + oneOf("a e i o u ea ou") + oneOf("n r s t l  ck ng")
    Vector.fill(50000)(Seq.fill(1 + random.nextInt(3))(syllable).mkString)
  }

  private def nameOf(item: Int) = Words(item % Words.length) + " " + Words(item * 7 % 3000)
  private def priceOf(item: Int) = (item * 2654435761L % 19900 + 99) / 100.0
}

final case class LineItem(
    order: Long,
    part: Long,
    supplier: Long,
    number: Int,
    quantity: Double,
    price: Double,
    discount: Double,
    tax: Double,
    returnFlag: String,
    status: String,
    shipped: Int,
    committed: Int,
    received: Int,
    instructions: String,
    mode: String,
    comment: String
)

object LineItem {

  /** From a line of TPC-H's `lineitem.tbl`. Dates become days, which Kryo writes far faster than objects. */
  def parse(line: String): LineItem = {
    val field = line.split('|')
    def day(index: Int) = LocalDate.parse(field(index)).toEpochDay.toInt
    def number(index: Int) = field(index).toDouble
    LineItem(
      field(0).toLong,
      field(1).toLong,
      field(2).toLong,
      field(3).toInt,
      number(4),
      number(5),
      number(6),
      number(7),
      field(8),
      field(9),
      day(10),
      day(11),
      day(12),
      field(13),
      field(14),
      field(15)
    )
  }
}

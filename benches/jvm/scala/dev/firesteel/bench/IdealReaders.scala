package dev.firesteel.bench

import java.util.Arrays
import java.util.function.IntFunction

import dev.firesteel.ffi.Jdk

/** The least that any reader of stored records must do: allocate them and fill their fields.
  *
  * Each is written for one shape, and takes its sample's values from plain arrays. Nothing is decoded, and text that often
  * repeats is made only once.
  */
object IdealReaders {
  type Reader = IntFunction[AnyRef]

  def of(name: String): Reader = {
    def sample[T] = Shape.of(name).sample.toVector.asInstanceOf[Vector[T]]
    name match {
      case "clicks" => clicks(sample)
      case "orders" => orders(sample)
      case "pairs" => pairs(sample)
      case "words" => words(sample)
      case "features" => features(sample)
      case "tpch" => lineItems(sample)
      case _ => throw new IllegalArgumentException(s"There is no ideal reader for $name")
    }
  }

  private final class FreshText(all: Vector[String]) {
    private[this] val bounds = all.scanLeft(0)(_ + _.length).toArray
    private[this] val bytes = all.mkString.getBytes("ISO-8859-1")

    def apply(at: Int): String = Jdk.latin1String(bytes, bounds(at), bounds(at + 1) - bounds(at))
  }

  private final class SharedText(all: Vector[String]) {
    // Copies lie together in memory.
    private[this] val entries = all.distinct.map(text => new String(text.toCharArray)).toArray
    private[this] val codes = all.map(entries.zipWithIndex.toMap).toArray

    def apply(at: Int): String = entries(codes(at))
  }

  private def pairs(all: Vector[(Long, Double)]): Reader = {
    val (key, value) = (all.map(_._1).toArray, all.map(_._2).toArray)
    at => (key(at), value(at))
  }

  private def words(all: Vector[(String, Int)]): Reader = {
    val (word, count) = (new SharedText(all.map(_._1)), all.map(_._2).toArray)
    at => (word(at), count(at))
  }

  private def features(all: Vector[Features]): Reader = {
    val (id, label) = (all.map(_.id).toArray, all.map(_.label).toArray)
    val (values, width) = (Array.concat(all.map(_.values): _*), all.head.values.length)
    at => Features(id(at), label(at), Arrays.copyOfRange(values, at * width, (at + 1) * width))
  }

  private def clicks(all: Vector[Click]): Reader = {
    def shared(field: Click => String) = new SharedText(all.map(field))
    val (time, user) = (all.map(_.time).toArray, all.map(_.user).toArray)
    val (item, price) = (all.map(_.item).toArray, all.map(_.price).toArray)
    val (session, event, country) = (shared(_.session), shared(_.event), shared(_.country))
    val (url, referrer) = (new FreshText(all.map(_.url)), new FreshText(all.map(_.referrer.getOrElse(""))))
    val isReferred = all.map(_.referrer.nonEmpty).toArray
    at => {
      val from = if (isReferred(at)) Some(referrer(at)) else None
      Click(time(at), user(at), session(at), event(at), url(at), from, item(at), price(at), country(at))
    }
  }

  private def orders(all: Vector[Order]): Reader = {
    def shared(field: Order => String) = new SharedText(all.map(field))
    val (id, customer, placed) = (all.map(_.id).toArray, all.map(_.customer).toArray, all.map(_.placed).toArray)
    val (street, postcode) = (new FreshText(all.map(_.shipTo.street)), all.map(_.shipTo.postcode).toArray)
    val (status, city) = (shared(_.status), shared(_.shipTo.city))
    val (channel, coupon) = (shared(_.attributes("channel")), shared(_.attributes.getOrElse("coupon", "")))
    val (lines, bounds) = (all.flatMap(_.lines), all.scanLeft(0)(_ + _.lines.size).toArray)
    val (item, name) = (lines.map(_.item).toArray, new FreshText(lines.map(_.name)))
    val (quantity, price) = (lines.map(_.quantity).toArray, lines.map(_.price).toArray)
    at => {
      var ordered = List.empty[OrderLine]
      var line = bounds(at + 1)
      while (line > bounds(at)) {
        line -= 1
        ordered ::= OrderLine(item(line), name(line), quantity(line), price(line))
      }
      val attributes =
        if (coupon(at).isEmpty) new Map.Map1("channel", channel(at))
        else new Map.Map2("channel", channel(at), "coupon", coupon(at))
      val address = Address(street(at), city(at), postcode(at))
      Order(id(at), customer(at), placed(at), status(at), address, ordered, attributes)
    }
  }

  private def lineItems(all: Vector[LineItem]): Reader = {
    def longs(field: LineItem => Long) = all.map(field).toArray
    def ints(field: LineItem => Int) = all.map(field).toArray
    def doubles(field: LineItem => Double) = all.map(field).toArray
    def shared(field: LineItem => String) = new SharedText(all.map(field))
    val (order, part, supplier) = (longs(_.order), longs(_.part), longs(_.supplier))
    val (number, shipped, committed, received) = (ints(_.number), ints(_.shipped), ints(_.committed), ints(_.received))
    val (quantity, price, discount, tax) = (doubles(_.quantity), doubles(_.price), doubles(_.discount), doubles(_.tax))
    val (flag, status, instructions, mode) =
      (shared(_.returnFlag), shared(_.status), shared(_.instructions), shared(_.mode))
    val comment = new FreshText(all.map(_.comment))
    at =>
      LineItem(
        order(at),
        part(at),
        supplier(at),
        number(at),
        quantity(at),
        price(at),
        discount(at),
        tax(at),
        flag(at),
        status(at),
        shipped(at),
        committed(at),
        received(at),
        instructions(at),
        mode(at),
        comment(at)
      )
  }
}

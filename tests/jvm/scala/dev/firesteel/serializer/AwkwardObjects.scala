package dev.firesteel.serializer

import java.time.DayOfWeek
import java.{util => ju}

import scala.collection.mutable

import com.esotericsoftware.kryo.Kryo
import com.esotericsoftware.kryo.serializers.FieldSerializer
import com.google.common.collect.ImmutableList
import dev.firesteel.serializer.Awkward._
import org.apache.avro.Schema
import org.apache.avro.generic.GenericData
import org.apache.parquet.format.KeyValue
import org.apache.spark.serializer.KryoRegistrator

class AwkwardRegistrator extends KryoRegistrator {
  override def registerClasses(kryo: Kryo): Unit = {
    kryo.register(classOf[Injected]).setInstantiator(() => AwkwardObjects.filled(new Injected)(_.service = "injected"))
    val fields = new FieldSerializer[WithTransients](kryo, classOf[WithTransients])
    fields.setSerializeTransient(true)
    kryo.register(classOf[WithTransients], fields)
  }
}

/** Objects that a stock serializer carries, and what a right copy of each shows. */
object AwkwardObjects {
  final class Case(val name: String, val make: () => AnyRef, val isRight: AnyRef => Boolean)

  val Settings: Seq[(String, String)] = Seq("spark.kryo.registrator" -> classOf[AwkwardRegistrator].getName)

  def filled[T](value: T)(fill: T => Any): T = {
    fill(value)
    value
  }

  private def awkward[T <: AnyRef](name: String)(make: => T)(isRight: T => Boolean) =
    new Case(name, () => make, copy => isRight(copy.asInstanceOf[T]))

  private def part(held: AnyRef) = filled(new Part)(_.held = held)

  private def lazyCollections = Seq(
    awkward("the matches of a pattern")(Lazily.stream("[0-9]+".r.findAllIn("7 a 1 b 2")))(_ == Seq("7", "1", "2")),
    awkward("a stream of a long iterator")(Lazily.stream(Iterator.range(0, 40000)))(_.size == 40000),
    awkward("a forced stream of 150,000")(filled(Lazily.stream(Iterator.range(0, 150000)))(_.size))(_.last == 149999),
    awkward("an endless stream")(Lazily.from(1))(_.slice(20000, 20002) == Seq(20001, 20002)),
    awkward("a map of mapped values")(Lazily.mapValues(Map(1 -> 2))(_ => new Node(1, null)))(map => map(1) eq map(1)),
    awkward("the keys of a JDK map, seen from Scala")(
      Lazily.asScala(filled(new ju.LinkedHashMap[String, Int])(map => Seq("b", "a").foreach(map.put(_, 1))).keySet)
    )(
      _.toSeq == Seq("b", "a")
    )
  )

  private def acrossKryo = Seq(
    awkward("a part that refers to its owner")(filled(new Owner)(owner => owner.part = part(owner))) { owner =>
      owner.part.asInstanceOf[Part].held eq owner
    },
    awkward("an array on both sides of Kryo")(
      filled(new Owner)(owner => owner.part = Array(part(owner.shared), part(owner.shared)))
    ) { owner =>
      owner.part.asInstanceOf[Array[Part]].forall(_.held eq owner.shared)
    },
    awkward("an immutable list inside Kryo")(
      filled(new Part)(outer => outer.held = ImmutableList.of(part(outer), part(null)))
    ) { outer =>
      outer.held.asInstanceOf[ImmutableList[Part]].get(0).held eq outer
    },
    awkward("hooks inside Kryo")(part(new Shouter("a")))(_.held.asInstanceOf[Shouter].loud == "A"),
    awkward("a registrator's instantiator")(new Injected)(_.service == "injected"),
    awkward("a registrator's options")(filled(new WithTransients)(_.count = 3))(_.count == 3),
    awkward("Kryo's annotations")(filled(new Annotated) { it => it.value = 3; it.worker = Thread.currentThread })(
      _.value == 3
    )
  )

  private def againstHooks = Seq(
    awkward("writeExternal only throws")(filled(new OnlyForKryo)(_.value = 3))(_.value == 3),
    awkward("readObject only throws")(filled(new RefusesReading)(_.value = 3))(_.value == 3),
    awkward("a check that fails below readFields")(filled(new RefusesOdd)(_.value = 3))(_.value == 3),
    awkward("writeObject drops a field")(new Forgetful(3))(_.number == 3),
    awkward("a subclass adds a field")(filled(new Extended) { it => it.old = 1; it.added = "a" })(it =>
      it.old == 1 && it.added == "a"
    ),
    awkward("Thrift without its required field")(new KeyValue().setValue("v"))(_ == new KeyValue().setValue("v")),
    awkward("a HashMap with a transient")(filled(new Counting)(_.put("a", 1)))(it =>
      it.seen.isEmpty && it.get("a") == 1
    ),
    awkward("writeObject and a transient")(new Logged)(_.seen.isEmpty),
    awkward("a constructor that adds an item")(new Primed)(it => it.size == 1 && it.seen.isEmpty),
    awkward("a proxy in a cycle")(filled(new Proxied)(it => it.held = Array(it)))(it =>
      it.held.asInstanceOf[Array[Proxied]](0) eq it
    ),
    awkward("a JDK superclass that is not Serializable")(filled(new Buffer)(_.write(7)))(_.size == 1)
  )

  private def onlyForJava = Seq(
    awkward("a transient that is filled on demand")(filled(new Indexed)(_.set("a")))(_.upper == "A"),
    awkward("a constructor that throws")(new NeverConstructed(3))(_.value == 3),
    awkward("a resource in a superclass")(filled(new UsesResource)(_.value = 3))(it =>
      it.value == 3 && it.resource.getAsInt == 7
    ),
    awkward("fields read one by one")(filled(new ReadsOneByOne) { it => it.first = "a"; it.second = "b" }) { it =>
      it.first == "a" && it.second == "b"
    },
    awkward("an array written unshared")(new Unshared)(_.values == ju.Arrays.asList(0, 1, 2)),
    awkward("a hook that catches a failure")(filled(new Forgiving)(_.value = Thread.currentThread))(_.value == "lost"),
    awkward("values as keys of an IdentityHashMap") {
      val key = Dog("a", 1)
      (key, filled(new ju.IdentityHashMap[Dog, String])(_.put(key, "found")))
    } { case (key, map) => map.get(key) == "found" },
    awkward("a set of friends who know each other") {
      val (one, other) = (new Friend, new Friend)
      one.friends.add(other)
      other.friends.add(one)
      one
    }(one => one.friends.iterator.next().friends.contains(one))
  )

  private def avro = {
    def lax = new Schema.Parser()
      .setValidateDefaults(false)
      .parse("""{"type": "record", "name": "R", "fields": [{"name": "s", "type": "string", "default": null}]}""")
    Seq(
      awkward("a default that does not fit its type")(filled(new GenericData.Record(lax))(_.put("s", "a")))(
        _.get("s").toString == "a"
      ),
      awkward("a specific record with a String")(filled(new Specific)(_.name = "a"))(_.name == "a"),
      awkward("an empty specific record")(new Specific)(_.name == null)
    )
  }

  private def hashed = Seq(
    awkward("enums in an AnyRefMap")(Lazily.anyRefMap(DayOfWeek.values.toSeq))(map =>
      DayOfWeek.values.forall(map.contains)
    ),
    awkward("plain objects in an AnyRefMap")(Lazily.anyRefMap(Seq.tabulate(9)(new Node(_, null)))) { map =>
      map.size == 9 && map.keys.forall(map.contains)
    },
    awkward("the order of a full HashMap")(twelve)(_.toString == twelve.toString)
  )

  private def twelve = filled(new ju.HashMap[Int, Int])(map => (0 until 12).foreach(n => map.put(n * 7, n)))

  private def deep = {
    def links(first: Link) = Iterator.iterate(first)(_.next).takeWhile(_ != null).toVector
    def copied(length: Int)(first: Link) = links(first).size == length && links(first).map(_.sawTask).distinct.size == 1
    Seq(
      awkward("300 hooks under one lock")(Link.chain(300))(it =>
        copied(300)(it) && links(it).forall(_.reader eq it.reader)
      ),
      awkward("more hooks than a task has stack for")(Link.chain(20000))(copied(20000))
    )
  }

  val all: Seq[Case] = lazyCollections ++ acrossKryo ++ againstHooks ++ onlyForJava ++ avro ++ hashed ++ deep

  def verdicts(copies: Iterator[(Int, AnyRef)]): mutable.Buffer[(String, Boolean)] =
    copies.map { case (index, copy) => all(index).name -> all(index).isRight(copy) }.toBuffer
}

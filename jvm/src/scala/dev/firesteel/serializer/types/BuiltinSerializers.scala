package dev.firesteel.serializer.types

import java.{lang => jl, util => ju}

import scala.collection.{immutable, mutable}

import dev.firesteel.format.Frame
import dev.firesteel.serializer.core.{
  ArrayKind,
  Descriptor,
  Lane,
  LaneSink,
  LaneSource,
  ReferenceTracking,
  TypeSerializer
}

/** Serializers that a stream names by a small number. Those numbers are stored: only ever append. */
private[firesteel] object BuiltinSerializers {
  import CollectionSerializers._
  import ValueSerializers._

  private final class Entry(val covers: Class[_] => Boolean, make: Descriptor => TypeSerializer) {
    lazy val serializer: TypeSerializer = make(Descriptor.Builtin(entries.indexOf(this)))
  }

  private def exactly(cls: Class[_])(make: Descriptor => TypeSerializer) = new Entry(_ == cls, make)

  /** For sealed families, whose exact class follows from their contents. */
  private def family(cls: Class[_])(make: Descriptor => TypeSerializer) =
    new Entry(found => cls.isAssignableFrom(found) && found.getName.startsWith("scala."), make)

  private def fields(name: String) =
    new Entry(_.getName == name, id => FieldSerializers.plain(Class.forName(name), Some(id)))

  private def box(cls: Class[_], primitive: Class[_]) = exactly(cls)(boxed(cls, primitive))

  private def module(instance: AnyRef) = exactly(instance.getClass)(singleton(_, instance))

  /** The table that adding one item at a time would reach, so that the order is the original's and Kryo's. */
  private def hashCapacity(size: Int) = math.max(16, size + (size + 2) / 3)

  private val stream = new Entry(
    _ => false,
    new TypeSerializer(_, ReferenceTracking.Leaf, Lane.of(Lane.Objects, Lane.Objects)) {
      override def write(sink: LaneSink, value: AnyRef) = throw new UnsupportedOperationException
      override def read(source: LaneSource) = throw Frame.damaged("a value claims to be the stream's root")
    }
  )
  private val replaced = new Entry(_ => false, new ReplacedSerializer(_, ReferenceTracking.BuiltIdentity, null, null))
  private val constant = new Entry(_ => false, new ConstantSerializer(_, null))

  private val entries: Vector[Entry] = Vector(
    stream,
    replaced,
    constant,
    exactly(classOf[String])(new StringSerializer(_)),
    box(classOf[jl.Integer], classOf[Int]),
    box(classOf[jl.Long], classOf[Long]),
    box(classOf[jl.Double], classOf[Double]),
    box(classOf[jl.Float], classOf[Float]),
    box(classOf[jl.Boolean], classOf[Boolean]),
    box(classOf[jl.Byte], classOf[Byte]),
    box(classOf[jl.Short], classOf[Short]),
    box(classOf[jl.Character], classOf[Char])
  ) ++ ArrayKind.all.map { kind =>
    exactly(kind.create(0).getClass)(new PrimitiveArraySerializer(_, kind))
  } ++ Vector(
    exactly(classOf[Array[AnyRef]])(new ObjectArraySerializer(_, classOf[AnyRef])),
    exactly(classOf[Array[String]])(new ObjectArraySerializer(_, classOf[String])),
    exactly(classOf[Class[_]])(classObject),
    new Entry(jl.reflect.Proxy.isProxyClass(_), proxy),
    module(None),
    module(Nil),
    module(scala.runtime.BoxedUnit.UNIT),
    fields("scala.Some"),
    fields("scala.Tuple2"),
    fields("scala.Tuple3"),
    fields("scala.Tuple4"),
    exactly(classOf[::[_]])(new ListSerializer(_)),
    family(classOf[Vector[_]])(immutableItems(Vector.newBuilder)),
    family(classOf[immutable.HashSet[_]])(immutableItems(immutable.HashSet.newBuilder)),
    family(classOf[immutable.HashMap[_, _]])(immutableEntries(immutable.HashMap.newBuilder)),
    exactly(classOf[mutable.ArrayBuffer[_]])(buffer(new mutable.ArrayBuffer(_))),
    exactly(classOf[mutable.ListBuffer[_]])(buffer(_ => new mutable.ListBuffer)),
    exactly(classOf[mutable.HashSet[_]])(mutableSet(new mutable.HashSet)),
    exactly(classOf[mutable.LinkedHashSet[_]])(mutableSet(new mutable.LinkedHashSet)),
    exactly(classOf[mutable.HashMap[_, _]])(mutableMap(new mutable.HashMap)),
    exactly(classOf[mutable.LinkedHashMap[_, _]])(mutableMap(new mutable.LinkedHashMap)),
    exactly(classOf[ju.ArrayList[_]])(javaItems(new ju.ArrayList[AnyRef](_))),
    exactly(classOf[ju.LinkedList[_]])(javaItems(_ => new ju.LinkedList)),
    exactly(classOf[ju.HashSet[_]])(javaItems(size => new ju.HashSet(hashCapacity(size)))),
    exactly(classOf[ju.LinkedHashSet[_]])(javaItems(size => new ju.LinkedHashSet(hashCapacity(size)))),
    exactly(classOf[ju.HashMap[_, _]])(javaMap(size => new ju.HashMap(hashCapacity(size)))),
    exactly(classOf[ju.Optional[_]])(optional),
    exactly(classOf[ju.UUID])(uuid),
    exactly(classOf[ju.Date])(date),
    exactly(classOf[java.sql.Date])(sqlDate),
    exactly(classOf[java.sql.Timestamp])(timestamp),
    exactly(classOf[java.time.Instant])(instant),
    exactly(classOf[java.time.Duration])(duration),
    exactly(classOf[java.time.LocalDate])(localDate),
    exactly(classOf[java.time.LocalTime])(localTime),
    exactly(classOf[java.time.LocalDateTime])(localDateTime),
    exactly(classOf[java.math.BigInteger])(bigInteger),
    exactly(classOf[java.math.BigDecimal])(bigDecimal),
    exactly(classOf[java.math.MathContext])(mathContext)
  ) ++ (for (first <- "IJD"; second <- "IJD") yield fields(s"scala.Tuple2$$mc$first$second$$sp")) ++ Vector(
    new Entry(classOf[org.apache.avro.Schema].isAssignableFrom(_), new AvroSchemaSerializer(_)),
    new Entry(LazyCollections.isStream, LazyCollections.stream)
  )

  /** The root of a column batch: lane 0 holds records or keys, and lane 1 values. */
  def root: TypeSerializer = stream.serializer
  def replacedId: Descriptor = replaced.serializer.descriptor
  def constantId: Descriptor = constant.serializer.descriptor

  def forClass(cls: Class[_]): Option[TypeSerializer] = entries.find(_.covers(cls)).map(_.serializer)

  def forId(id: Int): TypeSerializer =
    if (id < entries.length) entries(id).serializer
    else throw Frame.damaged(s"type $id is unknown, and may come from a later release")
}

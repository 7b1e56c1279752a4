package dev.firesteel.serializer.types

import java.lang.reflect.{Constructor, Field}

import dev.firesteel.serializer.core.{
  BoxedLane,
  Descriptor,
  Lane,
  LaneSink,
  LaneSource,
  ReferenceTracking,
  TypeSerializer
}

/** Serializers for classes with more fields than one generated method can hold. They store what that method would. */
private[firesteel] object WideSerializers {
  def filled(
      id: Descriptor,
      tracking: ReferenceTracking,
      lanes: Array[Lane],
      fields: Seq[Field],
      create: () => AnyRef
  ): TypeSerializer =
    new Wide(id, tracking, lanes, fields.toArray) {
      override def read(source: LaneSource): AnyRef = {
        val value = create()
        source.created(value)
        for (index <- parts.indices) all(index).set(value, parts(index).read(source))
        value
      }
    }

  def constructed(
      id: Descriptor,
      tracking: ReferenceTracking,
      lanes: Array[Lane],
      fields: Seq[Field],
      create: Constructor[_]
  ): TypeSerializer =
    new Wide(id, tracking, lanes, fields.toArray) {
      override def read(source: LaneSource): AnyRef =
        create.newInstance(parts.map(_.read(source)): _*).asInstanceOf[AnyRef]
    }

  private abstract class Wide(
      id: Descriptor,
      watched: ReferenceTracking,
      ofFields: Array[Lane],
      protected val all: Array[Field]
  ) extends TypeSerializer(id, watched, ofFields) {
    all.foreach(_.setAccessible(true))
    protected val parts: Array[BoxedLane] = Array.tabulate(all.length)(lane => new BoxedLane(all(lane).getType, lane))

    override def write(sink: LaneSink, value: AnyRef): Unit =
      for (index <- parts.indices) parts(index).write(sink, all(index).get(value))
  }
}

package dev.firesteel.serializer.codec

import java.lang.reflect.{Constructor, Field}

/** Codecs for classes with more fields than one generated method can hold. They store what that method would. */
private[firesteel] object WideCodecs {
  def filled(id: Descriptor, tracking: Int, lanes: Array[Lane], fields: Seq[Field], create: () => AnyRef): Codec =
    new Wide(id, tracking, lanes, fields.toArray) {
      override def read(source: Source): AnyRef = {
        val value = create()
        source.created(value)
        for (index <- parts.indices) all(index).set(value, parts(index).read(source))
        value
      }
    }

  def constructed(
      id: Descriptor,
      tracking: Int,
      lanes: Array[Lane],
      fields: Seq[Field],
      create: Constructor[_]
  ): Codec =
    new Wide(id, tracking, lanes, fields.toArray) {
      override def read(source: Source): AnyRef = create.newInstance(parts.map(_.read(source)): _*).asInstanceOf[AnyRef]
    }

  private abstract class Wide(id: Descriptor, kind: Int, ofFields: Array[Lane], protected val all: Array[Field])
      extends Codec(id, kind, ofFields) {
    all.foreach(_.setAccessible(true))
    protected val parts: Array[BoxedLane] = Array.tabulate(all.length)(lane => new BoxedLane(all(lane).getType, lane))

    override def write(sink: Sink, value: AnyRef): Unit =
      for (index <- parts.indices) parts(index).write(sink, all(index).get(value))
  }
}

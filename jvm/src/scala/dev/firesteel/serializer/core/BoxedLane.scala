package dev.firesteel.serializer.core

/** The lane of a field of type `cls`, for code that handles every field's value as an object. */
private[firesteel] class BoxedLane(cls: Class[_], lane: Int) {
  private[this] val kind = Lane.kindOf(cls)

  final def write(sink: LaneSink, value: Any): Unit = kind match {
    case Lane.Objects => sink.putObject(lane, value.asInstanceOf[AnyRef])
    case Lane.Strings => sink.putString(lane, value.asInstanceOf[String])
    case Lane.Longs => sink.putLong(lane, value.asInstanceOf[Long])
    case Lane.Floats => sink.putFloat(lane, value.asInstanceOf[Float])
    case Lane.Doubles => sink.putDouble(lane, value.asInstanceOf[Double])
    case _ =>
      value match {
        case flag: Boolean => sink.putByte(lane, if (flag) 1 else 0)
        case byte: Byte => sink.putByte(lane, byte)
        case char: Char => sink.putInt(lane, char.toInt)
        case number => sink.putInt(lane, number.asInstanceOf[Number].intValue)
      }
  }

  final def read(source: LaneSource): AnyRef = kind match {
    case Lane.Objects => source.getObject(lane)
    case Lane.Strings => source.getString(lane)
    case Lane.Longs => Long.box(source.getLong(lane))
    case Lane.Floats => Float.box(source.getFloat(lane))
    case Lane.Doubles => Double.box(source.getDouble(lane))
    case _ if cls == classOf[Int] => Int.box(source.getInt(lane))
    case _ if cls == classOf[Boolean] => Boolean.box(source.getByte(lane) != 0)
    case _ if cls == classOf[Byte] => Byte.box(source.getByte(lane))
    case _ if cls == classOf[Char] => Char.box(source.getInt(lane).toChar)
    case _ => Short.box(source.getInt(lane).toShort)
  }
}

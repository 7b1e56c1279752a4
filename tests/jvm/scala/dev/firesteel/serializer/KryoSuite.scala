package dev.firesteel.serializer

import java.io.IOException
import java.nio.ByteBuffer

import com.esotericsoftware.kryo.io.{Input, Output}
import com.esotericsoftware.kryo.{Kryo, KryoSerializable, Serializer}
import dev.firesteel.FiresteelSerializer
import org.apache.spark.SparkConf
import org.apache.spark.serializer.KryoRegistrator

/** Marks what it reads, to show that it ran. */
class DogRegistrator extends KryoRegistrator {
  override def registerClasses(kryo: Kryo): Unit = {
    kryo.register(classOf[Cat])
    kryo.register(
      classOf[Dog],
      new Serializer[Dog] {
        override def write(kryo: Kryo, out: Output, dog: Dog) = out.writeString(dog.name)
        override def read(kryo: Kryo, in: Input, cls: Class[Dog]) = Dog(in.readString(), -1)
      }
    )
  }
}

final class Doubling(var number: Int) extends KryoSerializable {
  override def write(kryo: Kryo, out: Output): Unit = out.writeInt(number)
  override def read(kryo: Kryo, in: Input): Unit = number = in.readInt() * 2
}

/** Calls the serializer again from inside Kryo, and fails on a negative number. */
final class Wrapping(var inner: Doubling) extends KryoSerializable {
  private def serializer = new FiresteelSerializer(new SparkConf(false)).newInstance()

  override def write(kryo: Kryo, out: Output): Unit = {
    out.writeString("before")
    require(inner.number >= 0)
    kryo.writeObject(out, serializer.serialize(inner).array)
  }

  override def read(kryo: Kryo, in: Input): Unit = {
    require(in.readString() == "before")
    inner = serializer.deserialize[Doubling](ByteBuffer.wrap(kryo.readObject(in, classOf[Array[Byte]])))
  }
}

class KryoSuite extends RoundTrips {
  private def fallbacksOf(cls: Class[_]) = fallbackCounts.getOrElse(cls.getName, 0L)

  test("a registrator's serializers keep effect, and a class that it only registers stays fast") {
    val through = instanceWith("spark.kryo.registrator" -> classOf[DogRegistrator].getName)
    for (copy <- copiesOf(List(Dog("a", 5), Cat(2)), through)) assert(copy == List(Dog("a", -1), Cat(2)))
    assert(fallbacksOf(classOf[Dog]) == 5 && fallbacksOf(classOf[Cat]) == 0)
  }

  test("KryoSerializable is honoured") {
    for (copy <- copiesOf(Holder(new Doubling(4)))) assert(copy.value.number == 8)
  }

  test("a Kryo serializer may fail, and may call Spark's serializer") {
    assertThrows[IOException](instance.serialize(new Wrapping(new Doubling(-1))))
    for (copy <- copiesOf(new Wrapping(new Doubling(4)))) assert(copy.inner.number == 8)
  }

  test("registrationRequired guards writing and reading") {
    val strict = instanceWith(
      "spark.kryo.registrationRequired" -> "true",
      "spark.kryo.classesToRegister" -> classOf[Cat].getName
    )
    val allowed = (List(Cat(1), "a", Some(2L)), Map(1 -> Array(2.0).length))
    for (copy <- copiesOf(allowed, strict)) assert(copy == allowed)
    assert(intercept[IOException](strict.serialize(Some(Dog("a", 1)))).getMessage.contains("not registered"))
    for (purpose <- Seq(StreamPurpose.Stream, StreamPurpose.Block)) {
      val refusal = intercept[IOException](recordsOf(bytesOf(Seq(Some(Dog("a", 1))), purpose), purpose, strict))
      assert(refusal.getMessage.contains("not registered: " + classOf[Dog].getName))
    }
  }
}

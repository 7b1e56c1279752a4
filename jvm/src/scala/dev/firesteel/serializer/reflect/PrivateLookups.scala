package dev.firesteel.serializer.reflect

import java.lang.reflect.{Field, Method}

import com.esotericsoftware.kryo.Kryo
import dev.firesteel.ffi.Jdk
import org.apache.spark.storage.memory.firesteel.CoreInternals

/** The private members of Kryo, Scala and the JDK that the serializer touches. Spark's are in `CoreInternals`. */
private[firesteel] object PrivateLookups {
  lazy val kryoClassResolver: Field = CoreInternals.field(classOf[Kryo], "classResolver")

  /** Scala 2.13 hides it. */
  lazy val streamTailDefined: Method = Class.forName("scala.collection.immutable.Stream").getMethod("tailDefined")

  /** Throws if one is missing, so that an application stops as it starts, and not in some task. */
  def check(): Unit = Seq[AnyRef](kryoClassResolver, streamTailDefined, Jdk.threadLocalFields())
}

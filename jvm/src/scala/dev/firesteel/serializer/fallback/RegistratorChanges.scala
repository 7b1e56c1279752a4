package dev.firesteel.serializer.fallback

import java.lang.reflect.Field

import com.esotericsoftware.kryo.Kryo
import com.esotericsoftware.kryo.serializers.FieldSerializer
import com.esotericsoftware.kryo.util.MapReferenceResolver
import dev.firesteel.serializer.reflect.{ClassFields, Constructors, TryReflection}
import org.objenesis.strategy.{InstantiatorStrategy, StdInstantiatorStrategy}

/** Finds what the user's registrators did, by comparing a Kryo that has been through them with one that has not.
  *
  * Neither ever writes, since serializers change as they are used.
  */
private final class RegistratorChanges(own: Kryo, stock: Kryo, val loader: ClassLoader) {
  import RegistratorChanges._

  def keepReferences: Boolean = own.getReferences && own.getReferenceResolver.getClass == classOf[MapReferenceResolver]

  def change(cls: Class[_]): Boolean = {
    val serializer = serializerOf(own, cls)
    // Spark's Kryo asks its strategy only for a class that has no constructor without arguments.
    def isCreatedOtherwise = !isStock(own.getInstantiatorStrategy) && Constructors.noArguments(cls).isEmpty &&
      serializer.exists(_.isInstanceOf[FieldSerializer[_]])
    Option(own.getClassResolver.getRegistration(cls)).exists(_.getInstantiator != null) || isCreatedOtherwise ||
    serializer.map(describe(_, Depth)) != serializerOf(stock, cls).map(describe(_, Depth))
  }
}

private object RegistratorChanges {

  /** Enough for a serializer, its fields, and the options of each field's own serializer. */
  private final val Depth = 4

  private val Libraries = Seq("com.esotericsoftware.kryo.", "com.twitter.chill.", "org.apache.spark.serializer.")

  /** How a field is reached, which changes nothing that is stored. */
  private val Access = Set("kryo", "access", "useAsm", "accessIndex", "offset", "useMemRegions")

  /** Building one fails for classes of closed modules. */
  private def serializerOf(kryo: Kryo, cls: Class[_]): Option[AnyRef] = TryReflection {
    Option(kryo.getClassResolver.getRegistration(cls)).fold[AnyRef](kryo.getDefaultSerializer(cls))(_.getSerializer)
  }

  private def isStock(strategy: InstantiatorStrategy): Boolean = strategy match {
    case usual: Kryo.DefaultInstantiatorStrategy => Option(usual.getFallbackInstantiatorStrategy).forall(isStock)
    case _ => strategy.getClass == classOf[StdInstantiatorStrategy]
  }

  /** A value that is equal for two serializers if their classes and all their options are. */
  private def describe(part: Any, depth: Int): Any = part match {
    case null | _: String | _: Number | _: Boolean | _: Class[_] | _: Enum[_] | _: Field => part
    case parts: Array[AnyRef] => parts.toList.map(describe(_, depth))
    case _ if depth == 0 || !Libraries.exists(part.getClass.getName.startsWith) => part.getClass
    case _ =>
      val options = ClassFields.lineage(part.getClass).flatMap(ClassFields.instanceFields)
      part.getClass :: options.filterNot(option => Access(option.getName)).map { option =>
        option.setAccessible(true)
        describe(option.get(part), depth - 1)
      }
  }
}

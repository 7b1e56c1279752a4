package dev.firesteel.serializer

import java.io.InvalidClassException
import java.lang.ref.WeakReference
import java.net.URLClassLoader

import dev.firesteel.{FiresteelSerializer, Slow}
import org.apache.spark.SparkConf
import org.apache.spark.serializer.Serializer

class LoadersSuite extends RoundTrips {

  /** An instance of a class `Event` with these fields, from a loader of its own. */
  private def event(fields: String): AnyRef =
    new Compiled("Event" -> s"public class Event { $fields public String toString() { return name; } }").create("Event")

  private def as[T](owner: AnyRef)(body: => T): T = Compiled.under(owner.getClass.getClassLoader)(body)

  test("a name resolves through the reading thread's loader, as in two sessions of one executor") {
    val (one, other) = (event("String name = \"one\";"), event("String name = \"other\";"))
    for (purpose <- Seq(StreamPurpose.Stream, StreamPurpose.Block); reader <- Seq(one, other)) {
      val copy = as(reader)(recordsOf(bytesOf(Seq(one), purpose), purpose)).head
      assert(copy.getClass == reader.getClass && copy.toString == "one")
    }
  }

  test("a changed class is refused by the names of the class and the field") {
    val stored = event("String name; int count;")
    val changes = Seq(
      "String name; long count;" -> "field count was int and is now long",
      "String name;" -> "field count was removed",
      "String name; int count; int extra;" -> "field extra was added",
      "String name; int total;" -> "field count was removed, field total was added"
    )
    for (purpose <- Seq(StreamPurpose.Stream, StreamPurpose.Block)) {
      val bytes = bytesOf(Seq(stored), purpose)
      for ((fields, change) <- changes) {
        val refusal = as(event(fields))(intercept[InvalidClassException](recordsOf(bytes, purpose)))
        assert(refusal.classname == "Event" && refusal.getMessage.contains(change))
      }
      assert(as(event("int count; transient int cached; String name;"))(recordsOf(bytes, purpose)).size == 1)
    }
  }

  test("generated code does not pin a dead loader", Slow) {
    def used(): WeakReference[ClassLoader] = {
      val value = event("String name = \"a\"; Object inner = new int[1];")
      assert(as(value)(copiesOf(value)).forall(_.toString == "a"))
      // A class that outlives the loader, and is first met under it.
      assert(as(value)(copiesOf(java.time.Year.of(1))).forall(_.getValue == 1))
      new WeakReference(value.getClass.getClassLoader)
    }
    val loader = used()
    // The JDK's own caches hold classes softly, and let go only when memory runs short.
    intercept[OutOfMemoryError](Vector.fill(4096)(new Array[Long](8 << 20)))
    System.gc()
    assert(loader.get == null)
  }

  test("two sibling loaders each load the library, and one outlives the other") {
    val jar = classOf[FiresteelSerializer].getProtectionDomain.getCodeSource.getLocation
    val loaders = Seq.fill(2)(new URLClassLoader(Array(jar), classOf[SparkConf].getClassLoader))
    def roundTrip(loader: ClassLoader): Unit = {
      val cls = loader.loadClass(classOf[FiresteelSerializer].getName)
      assert(cls.getClassLoader eq loader)
      val serializer = cls.getConstructor(classOf[SparkConf]).newInstance(new SparkConf(false)).asInstanceOf[Serializer]
      val out = new java.io.ByteArrayOutputStream
      serializer.newInstance().serializeStream(out).writeAll[Any](Iterator.range(0, 5000)).close()
      val in = serializer.newInstance().deserializeStream(new java.io.ByteArrayInputStream(out.toByteArray))
      assert(in.asIterator.toVector == (0 until 5000) && out.size < 2000)
    }
    loaders.foreach(roundTrip)
    loaders.head.close()
    System.gc()
    roundTrip(loaders.last)
  }
}

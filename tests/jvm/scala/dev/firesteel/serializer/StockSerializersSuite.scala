package dev.firesteel.serializer

import scala.collection.mutable
import scala.util.Random
import scala.util.control.NonFatal

import dev.firesteel.Seeds
import dev.firesteel.serializer.reflect.ClassFields
import org.apache.commons.lang3.exception.ExceptionUtils
import org.apache.spark.SparkConf
import org.apache.spark.serializer.{JavaSerializer, KryoSerializer, Serializer}

/** The differential test of objects: whatever Spark's Kryo or Java serialization carries, Firesteel must carry. */
class StockSerializersSuite extends RoundTrips {
  private def portraitOf(copy: => AnyRef): Either[Throwable, String] =
    try Right(new Portrait(copy).text)
    catch { case failure @ (NonFatal(_) | _: StackOverflowError | _: LinkageError) => Left(failure) }

  private def isCarried(graph: AnyRef, original: String, by: Serializer) = {
    val instance = by.newInstance()
    portraitOf(instance.deserialize[AnyRef](instance.serialize(graph))) == Right(original)
  }

  private val differences = mutable.Buffer.empty[String]

  private def requireCarried(graph: AnyRef, original: String)(clue: => String): Unit = {
    lazy val copies = copiesOf(graph)
    val wrong = Iterator.range(0, 5).map(index => portraitOf(copies(index))).find(_ != Right(original))
    differences ++= wrong.map(copy =>
      s"$clue\nbut Firesteel gives\n${copy.fold(ExceptionUtils.getStackTrace(_).take(900), identity)}"
    )
    // A long run shows its finds as it goes.
    if (wrong.nonEmpty && differences.size <= 20) println(differences.last)
  }

  /** Returns who carried each graph. */
  private def check(seed: Long, random: Random, sources: Seq[(String, String)], loader: ClassLoader): Seq[String] = {
    val conf = new SparkConf(false).set("spark.serializer.extraDebugInfo", "false")
    val stock = Seq("Kryo" -> new KryoSerializer(conf), "Java" -> new JavaSerializer(conf))
    Seq.fill(150) {
      // Few classes in a graph, or one that a stock serializer fails on would hide all the others.
      val classes =
        Seq.fill[Class[_]](1 + random.nextInt(3))(loader.loadClass(sources(random.nextInt(sources.size))._1))
      val graph = new RandomObjects(random, classes).graph()
      val original = new Portrait(graph).text
      val carriers = stock.collect { case (name, by) if isCarried(graph, original, by) => name }.mkString(" and ")
      if (carriers.nonEmpty) requireCarried(graph, original) {
        val used = classes.filter(cls => original.contains(cls.getName + "#")).flatMap(ClassFields.lineage).distinct
        s"With FIRESTEEL_FIRST_SEED=$seed, $carriers can carry\n$original\n${used.map(cls => sources.toMap.apply(cls.getName)).mkString("\n")}"
      }
      if (carriers.isEmpty) "neither" else carriers
    }
  }

  test("generated classes, and the collections of the JDK, Scala, Guava, Avro and Thrift") {
    val carriedBy = mutable.Map.empty[String, Int].withDefaultValue(0)
    val seeds = Seeds.each(12) { seed =>
      val random = new Random(new java.util.SplittableRandom(seed).nextLong())
      val sources = new RandomClasses(random, 12).sources
      val compiled = new Compiled(sources: _*)
      try Compiled.under(compiled.loader)(check(seed, random, sources, compiled.loader)).foreach(carriedBy(_) += 1)
      finally compiled.close()
    }
    info(s"$seeds seeds, with graphs carried by $carriedBy")
    def shortest = differences.groupBy(_.takeWhile(_ != ',')).values.map(_.minBy(_.length)).toSeq.sortBy(_.length)
    if (differences.nonEmpty) fail(s"${differences.size} differences:\n${shortest.take(12).mkString("\n\n")}")
    assert(Seq("Kryo", "Java", "Kryo and Java").forall(carriedBy(_) > 0))
  }
}

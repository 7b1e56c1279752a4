package dev.firesteel.serializer

import java.io.{ByteArrayOutputStream, IOException}

/** Classes that no code can be generated for, and paths that fail. */
class PathsSuite extends RoundTrips {
  private def copiesOfClass(name: String, compiled: Compiled) =
    Compiled.under(compiled.loader)(copiesOf(compiled.create(name)))

  test("a bean with 1,500 fields, and a record with 125 longs") {
    val fields = (0 until 1500).map(n => Seq(s"int f$n = $n;", s"""String f$n = "$n";""", s"Object f$n = 1.5;")(n % 3))
    val longs = (0 until 125).map(n => s"long f$n").mkString(", ")
    val compiled = new Compiled(
      "Bean" -> s"public class Bean { ${fields.mkString} public String toString() { return f1497 + f1498 + f1499; } }",
      "Longs" -> s"public record Longs($longs) { public Longs() { this(${(0 until 125).mkString(", ")}); } }"
    )
    assert(copiesOfClass("Bean", compiled).map(_.toString).toSet == Set("149714981.5"))
    assert(copiesOfClass("Longs", compiled).toSet == Set(compiled.create("Longs")))
  }

  test("a bean with an unused method or constructor that names a missing class") {
    for (kind <- Seq("", "implements java.io.Serializable"); use <- Seq("public void use", "private Bean")) {
      val body = "final String name = new String(\"a\"); transient int n; public String toString() { return name; }"
      val compiled =
        new Compiled(
          "Gone" -> "public class Gone {}",
          "Bean" -> s"public class Bean $kind { $body $use(Gone g) {} public Bean() {} }"
        )
      compiled.delete("Gone")
      assert(copiesOfClass("Bean", compiled).map(_.toString).toSet == Set("a"))
    }
  }

  test("many small objects at the end of a deep chain stay on the caller's thread") {
    def helpers = Thread.getAllStackTraces.keySet.toArray.count(_.toString.contains("firesteel-deep-object"))
    val (before, arrays) = (helpers, Array.tabulate(100000)(Array(_)))
    for (length <- Seq(199, 200, 201)) {
      val chain = (1 to length).foldLeft[AnyRef](arrays)((next, label) => new Node(label, next))
      for (copy <- copiesOf(chain)) {
        val end = Iterator.iterate(copy)(_.asInstanceOf[Node].next).drop(length).next()
        assert(java.util.Objects.deepEquals(end, arrays))
      }
    }
    assert(helpers <= before)
  }

  test("records around one that changes its path are whole, as rows, columns and pairs") {
    val odd =
      AwkwardObjects.all.filter(_.name.matches("writeObject drops.*|a resource.*|more hooks.*|values as keys.*"))
    assert(odd.size == 4)
    for (awkward <- odd; before <- Seq(0, 3, 500); purpose <- Seq(StreamPurpose.Stream, StreamPurpose.Block)) {
      val usual = Seq.tabulate(before)(Dog("a", _))
      val out = new ByteArrayOutputStream
      val stream = instance.writer(out, purpose)
      for (record <- usual ++ Seq.fill(2)(awkward.make()) ++ usual)
        stream.writeKey(new Node(1, null)).writeValue(record)
      stream.close()
      val (keys, values) = recordsOf(out.toByteArray, purpose).grouped(2).map(pair => (pair(0), pair(1))).toVector.unzip
      assert(keys.forall(_.isInstanceOf[Node]) && values.take(before) == usual && values.drop(before + 2) == usual)
      assert(values.slice(before, before + 2).forall(copy => awkward.isRight(copy.asInstanceOf[AnyRef])))
    }
  }

  test("a stream's own failure reaches the caller, and no second try skips the item") {
    val failing = Iterator.range(0, 9).map(n => if (n == 5) throw new IllegalStateException("five") else n)
    assert(intercept[IllegalStateException](instance.serialize(Holder(Lazily.stream(failing)))).getMessage == "five")
  }

  test("a hook that fails is not passed over if it carries a transient field") {
    assert(intercept[IOException](instance.serialize(new Unwilling)).getMessage.contains("not today"))
  }

  test("spark.firesteel.objects gives whole records to a stock serializer") {
    for (stock <- Seq("kryo", "java")) {
      val before = fallbackCounts.getOrElse(classOf[Holder[_]].getName, 0L)
      val copies = copiesOf(Holder(new Shouter("a")), instanceWith("spark.firesteel.objects" -> stock))
      assert(copies.map(_.value.loud).toSet == Set(if (stock == "java") "A" else null))
      assert(fallbackCounts(classOf[Holder[_]].getName) == before + 5)
    }
  }
}

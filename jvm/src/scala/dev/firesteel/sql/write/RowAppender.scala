package dev.firesteel.sql.write

import java.util.IdentityHashMap

import dev.firesteel.sql.SqlColumnLayout
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.codegen.{CodeAndComment, CodeGenerator}

/** Adds some columns of a row to their builders. */
private[sql] abstract class RowAppender {
  def append(row: InternalRow): Unit
}

private[sql] object RowAppender {

  /** Keeps each generated method small enough for the JIT to inline what it calls. */
  private final val FieldsPerMethod = 12

  /** Spark keeps the compiled class, by its source. */
  def generate(columns: Seq[(VectorBuilder, Int)]): RowAppender = {
    val builders = columns.flatMap(_._1.withDescendants).toArray
    val source = new Source(builders).classFor(columns)
    CodeGenerator.compile(new CodeAndComment(source, Map.empty))._1.generate(Array(builders)).asInstanceOf[RowAppender]
  }

  private final class Source(builders: Array[VectorBuilder]) {
    private val numbers = new IdentityHashMap[VectorBuilder, Int]
    builders.zipWithIndex.foreach { case (builder, number) => numbers.put(builder, number) }

    private val methods = scala.collection.mutable.ArrayBuffer.empty[String]

    def classFor(columns: Seq[(VectorBuilder, Int)]): String = {
      val body = fields(columns)
      val builder = classOf[VectorBuilder].getName
      s"""public Object generate(Object[] references) { return new Appender(($builder[]) references[0]); }
         |
         |static final class Appender extends ${classOf[RowAppender].getName} {
         |  private final $builder[] to;
         |  public Appender($builder[] to) { this.to = to; }
         |  public void append(InternalRow from) { $body }
         |  ${methods.mkString("\n  ")}
         |}""".stripMargin
    }

    /** Defines a method of one parameter, `from`, and returns its name. */
    private def method(parameter: String, body: String): String = {
      val name = s"add${methods.size}"
      methods += s"final void $name($parameter from) { $body }"
      name
    }

    private def to(builder: VectorBuilder) = s"to[${numbers.get(builder)}]"

    private def fields(columns: Seq[(VectorBuilder, Int)]): String = {
      val statements = columns.map { case (builder, ordinal) => slot(builder, ordinal.toString) }
      def split(parts: Seq[String]): String =
        if (parts.size <= FieldsPerMethod) parts.mkString("\n")
        else split(parts.grouped(FieldsPerMethod).map(few => method("InternalRow", split(few)) + "(from);").toVector)
      split(statements)
    }

    private def items(builder: VectorBuilder): String =
      method("ArrayData", s"int count = from.numElements(); for (int i = 0; i < count; i++) { ${slot(builder, "i")} }")

    private def slot(builder: VectorBuilder, ordinal: String): String =
      if (builder.layout.kind == SqlColumnLayout.Nulls) s"${to(builder)}.addNull();"
      else {
        val value = CodeGenerator.getValue("from", builder.layout.dataType, ordinal)
        s"if (from.isNullAt($ordinal)) ${to(builder)}.addNull(); else ${adder(builder)}($value);"
      }

    /** The method that takes a value which is not null. */
    private def adder(builder: VectorBuilder): String = {
      val (self, children) = (to(builder), builder.children)
      val javaType = CodeGenerator.javaType(builder.layout.dataType)
      def parts(getters: String*) =
        children.zip(getters).map { case (child, getter) => s"${adder(child)}(from.$getter);" }.mkString
      def struct(body: String) = method(javaType, s"$self.addStruct(); $body")
      def collection(body: String) = method(javaType, s"$self.addItems(from.numElements()); $body")
      builder.layout.kind match {
        case SqlColumnLayout.Arrays => collection(s"${items(children(0))}(from);")
        case SqlColumnLayout.Maps =>
          collection(s"${items(children(0))}(from.keyArray()); ${items(children(1))}(from.valueArray());")
        case SqlColumnLayout.Structs => struct(fields(children.toSeq.zipWithIndex))
        case SqlColumnLayout.Intervals => struct(parts("months", "days", "microseconds"))
        case SqlColumnLayout.Variants => struct(parts("getValue()", "getMetadata()"))
        case SqlColumnLayout.Shorts => s"$self.addInt"
        case SqlColumnLayout.Strings => s"$self.addString"
        case SqlColumnLayout.Binaries => s"$self.addBinary"
        case _ => s"$self.add${javaType.capitalize}"
      }
    }
  }
}

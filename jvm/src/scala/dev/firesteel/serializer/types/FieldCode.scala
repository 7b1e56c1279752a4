package dev.firesteel.serializer.types

import java.lang.invoke.MethodType.methodType

import dev.firesteel.ffi.Jdk
import dev.firesteel.serializer.core.Anatomy
import org.apache.spark.unsafe.Platform
import org.apache.xbean.asm9.Opcodes._
import org.apache.xbean.asm9.{MethodVisitor, Type}

/** Bytecode that reaches a field by its offset.
  *
  * A method handle is as fast only under the JIT's last compiler, which a short job never waits for. The owner, which is
  * on the stack, must be known to be of the field's class.
  */
private[serializer] object FieldCode {
  def read(method: MethodVisitor, field: Anatomy.Field): Unit = {
    method.visitLdcInsn(Long.box(field.offset))
    access(method, field, "get", storedAs(field), Nil)
    if (field.carrier == classOf[Char]) method.visitInsn(I2C)
    if (field.carrier == classOf[String]) method.visitTypeInsn(CHECKCAST, "java/lang/String")
  }

  /** `value` pushes a value of the field's type, or any byte for a boolean. */
  def write(method: MethodVisitor, field: Anatomy.Field)(value: => Unit): Unit = {
    method.visitLdcInsn(Long.box(field.offset))
    value
    if (field.carrier == classOf[Boolean]) Seq(ICONST_1, IAND).foreach(method.visitInsn)
    if (storedAs(field) == classOf[Short]) method.visitInsn(I2S)
    access(method, field, "put", Void.TYPE, List(storedAs(field)))
  }

  private def storedAs(field: Anatomy.Field): Class[_] =
    if (field.carrier == classOf[Char]) classOf[Short]
    else if (field.carrier.isPrimitive) field.carrier
    else classOf[AnyRef]

  private def access(
      method: MethodVisitor,
      field: Anatomy.Field,
      verb: String,
      result: Class[_],
      values: List[Class[_]]
  ): Unit = {
    val owner =
      if (field.carrier.isPrimitive) Type.getInternalName(classOf[Platform]) else Type.getInternalName(classOf[Jdk])
    val signature = methodType(result, classOf[AnyRef], classOf[Long] :: values: _*).toMethodDescriptorString
    method.visitMethodInsn(INVOKESTATIC, owner, verb + storedAs(field).getSimpleName.capitalize, signature, false)
  }
}

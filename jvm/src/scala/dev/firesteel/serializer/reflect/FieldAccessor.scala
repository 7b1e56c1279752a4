package dev.firesteel.serializer.reflect

import java.lang.reflect.Field

import dev.firesteel.ffi.Jdk

/** A field of any module, final or not. The caller vouches that each owner has it. */
private[firesteel] final class FieldAccessor(field: Field) {
  private[this] val offset = Jdk.offsetOf(field)
  private[this] val cls = field.getType
  private[this] val zero = FieldAccessor.zeroOf(cls)

  def name: String = field.getName
  def get(owner: AnyRef): AnyRef = Jdk.get(owner, offset, cls)
  def set(owner: AnyRef, value: AnyRef): Unit = Jdk.set(owner, offset, cls, value)
  def isEmpty(owner: AnyRef): Boolean = java.util.Objects.equals(zero, get(owner))
  def empty(owner: AnyRef): Unit = set(owner, zero)
}

private[firesteel] object FieldAccessor {
  def zeroOf(cls: Class[_]): AnyRef = java.lang.reflect.Array.get(java.lang.reflect.Array.newInstance(cls, 1), 0)
}

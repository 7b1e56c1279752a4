package dev.firesteel.serializer.types

import org.apache.xbean.asm9.MethodVisitor
import org.apache.xbean.asm9.Opcodes.{ATHROW, NOP}

/** Decides where the JIT's units of generated code end.
  *
  * Left alone, it compiles a whole record's code again into each of its callers. That takes seconds, and it reaches its
  * limit of size at some arbitrary point, from which even the smallest calls in a hot loop stay calls.
  */
private[serializer] object Inlining {

  /** HotSpot's `FreqInlineSize`. Only the JDK's own classes may use its annotation for this. */
  private final val MaxInlinedBytes = 325

  /** Call after a method's last return. It adds dead code. */
  def forbid(method: MethodVisitor): Unit = {
    for (_ <- 1 to MaxInlinedBytes) method.visitInsn(NOP)
    method.visitInsn(ATHROW)
  }
}

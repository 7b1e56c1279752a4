package dev.firesteel.store.gate

import java.lang.reflect.{Method, Modifier}

import dev.firesteel.ffi.Jdk
import org.apache.spark.storage.memory.firesteel.SparkTypes.BlockManager
import org.apache.xbean.asm9.commons.{GeneratorAdapter, Method => Signature}
import org.apache.xbean.asm9.{ClassWriter, Opcodes, Type}

/** Generates a `BlockManager` that passes one method to the [[CacheGate]], and all others to the real one.
  *
  * The real one exists before any plugin, and its methods differ between releases, so no
  * hand-written subclass could stand in for it.
  */
private[firesteel] final class BlockManagerProxy(getOrElseUpdate: Method) {
  private val Name = "dev/firesteel/GatedBlockManager"
  private val Real = Type.getType(classOf[BlockManager])
  private val Gate = Type.getType(classOf[CacheGate])

  private val generated: Class[_] = {
    val out = new ClassWriter(ClassWriter.COMPUTE_MAXS)
    out.visit(Opcodes.V1_8, Opcodes.ACC_PUBLIC | Opcodes.ACC_FINAL, Name, null, Real.getInternalName, null)
    for ((field, cls) <- Seq("real" -> Real, "gate" -> Gate))
      out.visitField(Opcodes.ACC_PUBLIC, field, cls.getDescriptor, null, null)
    val methods = classOf[BlockManager].getMethods.filter { method =>
      (method.getModifiers & (Modifier.STATIC | Modifier.FINAL)) == 0 && method.getDeclaringClass != classOf[AnyRef]
    }
    methods.map(Signature.getMethod(_)).distinct.foreach(forward(out, _))
    new ProxyLoader().define(out.toByteArray)
  }

  /** Its constructor never runs, so it has no state of its own. */
  def around(real: BlockManager, gate: CacheGate): BlockManager = {
    val proxy = Jdk.allocate(generated)
    generated.getField("real").set(proxy, real)
    generated.getField("gate").set(proxy, gate)
    proxy.asInstanceOf[BlockManager]
  }

  private def forward(out: ClassWriter, method: Signature): Unit = {
    val code = new GeneratorAdapter(Opcodes.ACC_PUBLIC, method, null, null, out)
    code.loadThis()
    if (method == Signature.getMethod(getOrElseUpdate)) {
      code.getField(Type.getObjectType(Name), "gate", Gate)
      code.loadArgArray()
      code.invokeVirtual(Gate, Signature.getMethod(classOf[CacheGate].getMethod("lookUp", classOf[Array[AnyRef]])))
    } else {
      code.getField(Type.getObjectType(Name), "real", Real)
      code.loadArgs()
      code.invokeVirtual(Real, method)
    }
    code.returnValue()
    code.endMethod()
  }
}

private final class ProxyLoader extends ClassLoader(classOf[CacheGate].getClassLoader) {
  def define(bytecode: Array[Byte]): Class[_] = defineClass(null, bytecode, 0, bytecode.length)
}

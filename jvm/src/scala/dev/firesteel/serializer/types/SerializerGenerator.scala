package dev.firesteel.serializer.types

import java.lang.invoke.MethodType.methodType
import java.lang.invoke.{MethodHandle, MethodHandles, MethodType}

import dev.firesteel.serializer.core.{
  BulkLaneSource,
  Descriptor,
  Lane,
  LaneSink,
  LaneSource,
  ReferenceTracking,
  TypeSerializer
}
import org.apache.xbean.asm9.Opcodes._
import org.apache.xbean.asm9.{ClassWriter, Label, MethodVisitor, Type}

/** Generates a serializer class whose code is one straight line over an object's fields.
  *
  * It reaches them through method handles in static finals, which the JIT turns into plain field
  * accesses. So it never names the user's class, may touch private and final fields, and sits in
  * a loader of its own that dies with that class.
  */
private[firesteel] object SerializerGenerator {

  /** Past this the JIT would not compile the generated methods, and soon the JVM would not load them. */
  final val MaxLanes = 400

  /** A method handle takes 254 slots of arguments, of which a long needs two. */
  final val MaxArguments = 120

  /** For an object that is created first, and then has each field set. */
  def filled(
      id: Descriptor,
      tracking: ReferenceTracking,
      lanes: Array[Lane],
      getters: Seq[MethodHandle],
      create: MethodHandle,
      setters: Seq[MethodHandle]
  ): TypeSerializer = generate(id, tracking, lanes, getters) { code =>
    code.invoke(create, methodType(Obj))(())
    code.method.visitVarInsn(ASTORE, Created)
    if (tracking != ReferenceTracking.Leaf && !code.inBulk) {
      code.load(1, Created)
      code.call(classOf[LaneSource], "created", methodType(Void.TYPE, Obj))
    }
    for (((setter, lane), index) <- setters.zip(lanes).zipWithIndex) {
      code.invoke(setter, methodType(Void.TYPE, Obj, carrier(lane))) {
        code.load(Created)
        code.get(lane, index)
      }
    }
    code.load(Created)
  }

  /** For an object whose constructor takes every field. */
  def constructed(
      id: Descriptor,
      tracking: ReferenceTracking,
      lanes: Array[Lane],
      getters: Seq[MethodHandle],
      constructor: MethodHandle
  ): TypeSerializer = generate(id, tracking, lanes, getters) { code =>
    code.invoke(constructor, methodType(Obj, lanes.map(carrier(_): Class[_]))) {
      for ((lane, index) <- lanes.zipWithIndex) code.get(lane, index)
    }
  }

  private val Obj: Class[_] = classOf[AnyRef]
  private val Objects: Class[_] = classOf[Array[AnyRef]]
  private val Name = "dev/firesteel/generated/FieldSerializer"
  private val Handle = Type.getDescriptor(classOf[MethodHandle])
  private val Constructor = methodType(Void.TYPE, classOf[Descriptor], classOf[ReferenceTracking], classOf[Array[Lane]])

  /** Past this the loop would be too long for the JIT to compile. */
  private final val MaxBulkLanes = 200

  // Local variables. In `readMany` each lane has two: its array, and where its values start there.
  private final val Count = 2
  private final val Created = 3
  private final val Results = 4
  private final val Index = 5
  private def arrayOf(lane: Int) = 6 + 2 * lane
  private def startOf(lane: Int) = 7 + 2 * lane

  /** The type that a lane's values travel as. */
  private def carrier(lane: Lane): Class[_] = lane.kind match {
    case Lane.Bytes => classOf[Byte]
    case Lane.Ints => classOf[Int]
    case Lane.Longs => classOf[Long]
    case Lane.Floats => classOf[Float]
    case Lane.Doubles => classOf[Double]
    case Lane.Strings => classOf[String]
    case _ => Obj
  }

  private def generate(id: Descriptor, tracking: ReferenceTracking, lanes: Array[Lane], getters: Seq[MethodHandle])(
      read: Code => Unit
  ): TypeSerializer = {
    val writer = new ClassWriter(ClassWriter.COMPUTE_FRAMES)
    val handles = new java.util.ArrayList[MethodHandle]
    def define(access: Int, name: String, signature: MethodType)(body: Code => Unit): Unit = {
      val method = writer.visitMethod(access, name, signature.toMethodDescriptorString, null, null)
      body(new Code(method, handles, inBulk = name == "readMany"))
      method.visitInsn(if (signature.returnType == Void.TYPE) RETURN else ARETURN)
      method.visitMaxs(0, 0)
    }
    val serializer = Type.getInternalName(classOf[TypeSerializer])
    writer.visit(V1_8, ACC_PUBLIC | ACC_FINAL | ACC_SUPER, Name, null, serializer, null)

    define(ACC_PUBLIC, "<init>", Constructor) { code =>
      code.load(0, 1, 2, 3)
      code.method.visitMethodInsn(INVOKESPECIAL, serializer, "<init>", Constructor.toMethodDescriptorString, false)
    }
    define(ACC_PUBLIC, "write", methodType(Void.TYPE, classOf[LaneSink], Obj)) { code =>
      val references = getters.zip(lanes).filterNot { case (_, lane) => carrier(lane).isPrimitive }
      for ((getter, _) <- references if references.size > 1) {
        code.load(1)
        code.invoke(getter, methodType(Obj, Obj))(code.load(2))
        code.call(classOf[LaneSink], "touch", methodType(Void.TYPE, Obj))
      }
      for (((getter, lane), index) <- getters.zip(lanes).zipWithIndex) {
        code.load(1)
        code.push(index)
        code.invoke(getter, methodType(carrier(lane), Obj))(code.load(2))
        code.call(classOf[LaneSink], "put" + suffix(lane), methodType(Void.TYPE, classOf[Int], carrier(lane)))
      }
    }
    define(ACC_PUBLIC, "read", methodType(Obj, classOf[LaneSource]))(read)
    if (lanes.length <= MaxBulkLanes) {
      define(ACC_PUBLIC, "readMany", methodType(Objects, classOf[BulkLaneSource], classOf[Int])) { code =>
        for ((lane, index) <- lanes.zipWithIndex) code.fetch(lane, index)
        code.collect(read(code))
      }
    }
    define(ACC_STATIC, "<clinit>", methodType(Void.TYPE)) { code =>
      for (index <- 0 until handles.size) {
        writer.visitField(ACC_PRIVATE | ACC_STATIC | ACC_FINAL, s"h$index", Handle, null, null)
        code.method.visitLdcInsn(Type.getObjectType(Name))
        code.call(classOf[Class[_]], "getClassLoader", methodType(classOf[ClassLoader]))
        code.method.visitTypeInsn(CHECKCAST, Type.getInternalName(classOf[GeneratedClassLoader]))
        code.push(index)
        code.call(classOf[GeneratedClassLoader], "handle", methodType(classOf[MethodHandle], classOf[Int]))
        code.method.visitFieldInsn(PUTSTATIC, Name, s"h$index", Handle)
      }
    }
    val generated = new GeneratedClassLoader(handles).define(writer.toByteArray)
    generated.getConstructors.head.newInstance(id, tracking, lanes).asInstanceOf[TypeSerializer]
  }

  private def suffix(lane: Lane) = carrier(lane).getSimpleName.capitalize

  /** The body of one method, whose first argument is the sink or source. */
  private final class Code(val method: MethodVisitor, handles: java.util.List[MethodHandle], val inBulk: Boolean) {
    def load(slots: Int*): Unit = slots.foreach(method.visitVarInsn(ALOAD, _))

    def push(value: Int): Unit = method.visitIntInsn(SIPUSH, value)

    def call(owner: Class[_], name: String, signature: MethodType): Unit =
      method.visitMethodInsn(
        INVOKEVIRTUAL,
        Type.getInternalName(owner),
        name,
        signature.toMethodDescriptorString,
        false
      )

    def invoke(handle: MethodHandle, signature: MethodType)(arguments: => Unit): Unit = {
      method.visitFieldInsn(GETSTATIC, Name, s"h${handles.size}", Handle)
      handles.add(MethodHandles.explicitCastArguments(handle, signature))
      arguments
      call(classOf[MethodHandle], "invokeExact", signature)
    }

    /** Pushes a lane's next value. */
    def get(lane: Lane, index: Int): Unit =
      if (inBulk) {
        load(arrayOf(index))
        method.visitVarInsn(ILOAD, Index)
        if (carrier(lane).isPrimitive) {
          method.visitVarInsn(ILOAD, startOf(index))
          method.visitInsn(IADD)
        }
        method.visitInsn(Type.getType(carrier(lane)).getOpcode(IALOAD))
        if (lane.kind == Lane.Strings) method.visitTypeInsn(CHECKCAST, "java/lang/String")
      } else {
        load(1)
        push(index)
        call(classOf[LaneSource], "get" + suffix(lane), methodType(carrier(lane), classOf[Int]))
      }

    /** Takes all that `readMany` needs of a lane into its local variables. */
    def fetch(lane: Lane, index: Int): Unit = {
      def take(name: String, result: Class[_]): Unit = {
        load(1)
        push(index)
        method.visitVarInsn(ILOAD, Count)
        call(classOf[BulkLaneSource], name, methodType(result, classOf[Int], classOf[Int]))
      }
      if (carrier(lane).isPrimitive) {
        take("skip", classOf[Int])
        method.visitVarInsn(ISTORE, startOf(index))
        load(1)
        push(index)
        call(classOf[BulkLaneSource], "numbers", methodType(Obj, classOf[Int]))
        method.visitTypeInsn(CHECKCAST, "[" + Type.getDescriptor(carrier(lane)))
      } else take(s"get${suffix(lane)}s", Objects)
      method.visitVarInsn(ASTORE, arrayOf(index))
    }

    /** Pushes an array of what `element` pushes at each index. */
    def collect(element: => Unit): Unit = {
      val (test, done) = (new Label, new Label)
      method.visitVarInsn(ILOAD, Count)
      method.visitTypeInsn(ANEWARRAY, "java/lang/Object")
      method.visitVarInsn(ASTORE, Results)
      push(0)
      method.visitVarInsn(ISTORE, Index)
      method.visitLabel(test)
      Seq(Index, Count).foreach(method.visitVarInsn(ILOAD, _))
      method.visitJumpInsn(IF_ICMPGE, done)
      load(Results)
      method.visitVarInsn(ILOAD, Index)
      element
      method.visitInsn(AASTORE)
      method.visitIincInsn(Index, 1)
      method.visitJumpInsn(GOTO, test)
      method.visitLabel(done)
      load(Results)
    }
  }
}

/** Defines one generated class, and hands it its method handles. */
private[firesteel] final class GeneratedClassLoader(handles: java.util.List[MethodHandle])
    extends ClassLoader(classOf[TypeSerializer].getClassLoader) {
  def handle(index: Int): MethodHandle = handles.get(index)
  def define(bytecode: Array[Byte]): Class[_] = defineClass(null, bytecode, 0, bytecode.length)
}

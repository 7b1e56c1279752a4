package dev.firesteel.serializer.codec

import java.io.{Externalizable, InvalidClassException}
import java.lang.reflect.Modifier
import java.util.concurrent.ConcurrentHashMap

import dev.firesteel.frame.Frame
import dev.firesteel.serializer.fallback.{JavaFallback, KryoCodec, KryoFallback}
import dev.firesteel.serializer.hooks.{HookCodecs, Hooks}
import org.apache.avro.Schema

/** Chooses and keeps the codecs of each class, under one Kryo configuration.
  *
  * Codecs hang off their classes, so a dead class loader takes them with it.
  */
private[firesteel] final class Catalog private (val kryo: KryoFallback) {
  import Catalog._

  val resolved: ResolvedDescriptors = new ResolvedDescriptors

  private val chosen = new ClassValue[Choice] {
    override def computeValue(cls: Class[_]): Choice = new Choice
  }

  /** The codec of one of a class's [[Paths]], of which 0 is the usual one. */
  def forWriting(cls: Class[_], loader: ClassLoader, path: Int): Codec = {
    val choice = chosen.get(cls)
    if (choice.paths == null) choice.paths = choose(cls, loader).toArray
    choice.paths(path).codec
  }

  /** 0 until a path has been chosen. */
  def pathCount(cls: Class[_]): Int = Option(chosen.get(cls).paths).fold(0)(_.length)

  def forReading(strategy: Int, cls: Class[_], loader: ClassLoader): Codec = {
    // Before the class is initialised, and none of its code has run.
    if (kryo.registrationRequired) kryo.requireRegistered(cls, loader)
    byStrategy(strategy, cls)
  }

  private def choose(cls: Class[_], loader: ClassLoader): Seq[Path] = {
    def codecOf(strategy: Int): Codec = strategy match {
      case Descriptor.Kryo if !kryo.tracksReferences(loader) => byStrategy(Descriptor.KryoAlone, cls)
      case Paths.Replace => replacing(cls, Tracking.BuiltIdentity)
      case Paths.ReplaceOnce => replacing(cls, Tracking.BuiltMutable)
      case _ if strategy >= Paths.Unhooked =>
        new UnhookedCodec(codecOf(strategy - Paths.Unhooked), Hooks.of(cls).transientsForJava.map(new Slot(_)))
      case _ => byStrategy(strategy, Paths.enumOf(cls).getOrElse(cls))
    }
    def paths(strategies: Seq[Int]) = strategies.distinct.map(strategy => new Path(() => codecOf(strategy)))
    def only(codec: Codec) = Seq(new Path(() => codec))
    if (cls != classOf[String] && kryo.isCustomised(cls, loader)) paths(Seq(Descriptor.Kryo))
    else if (kryo.hasAvroSchemaFor(cls)) paths(Seq(Descriptor.Kryo, Descriptor.Fields))
    else if (classOf[Schema].isAssignableFrom(cls))
      only(new ConstantCodec(Builtins.constantId, Builtins.forClass(cls).get))
    else if (LazyCollections.isView(cls))
      only(new ReplacedCodec(Builtins.replacedId, Tracking.BuiltIdentity, LazyCollections.itemsOf, null))
    else
      Builtins.forClass(cls).map(only).getOrElse {
        if (kryo.registrationRequired) kryo.requireRegistered(cls, loader)
        val strategies = Paths.of(cls)
        // A hook writes proxies and parts that the user had no reason to register.
        if (
          kryo.registrationRequired && isLibrary(cls) && Seq(Paths.Replace, Paths.ReplaceOnce, Descriptor.Hooked)
            .contains(strategies.head)
        )
          paths(Seq(Descriptor.Kryo))
        else if (cls.getName == RowSchema)
          only(new ConstantCodec(Builtins.constantId, byStrategy(strategies.head, cls)))
        else paths(strategies)
      }
  }
}

private[firesteel] object Catalog {
  private final class Choice { @volatile var paths: Array[Path] = _ }

  /** Builds its codec when first used, since most paths never are. */
  private final class Path(build: () => Codec) {
    @volatile private[this] var built: Codec = _

    // Under no lock: building may initialise the class, which may serialize.
    def codec: Codec = {
      if (built == null) built = build()
      built
    }
  }

  private val RowSchema = "org.apache.spark.sql.types.StructType"

  // Shared, since Spark sends each task a fresh copy of the serializer.
  private val catalogs = new ConcurrentHashMap[Map[String, String], Catalog]

  private val built = new ClassValue[ConcurrentHashMap[Int, Codec]] {
    override def computeValue(cls: Class[_]): ConcurrentHashMap[Int, Codec] = new ConcurrentHashMap
  }

  def apply(kryoSettings: Map[String, String]): Catalog =
    catalogs.computeIfAbsent(kryoSettings, settings => new Catalog(new KryoFallback(settings)))

  private def replacing(cls: Class[_], tracking: Int): Codec = {
    val hook = Hooks.of(cls).writeReplace.get
    def replace(value: AnyRef): AnyRef = hook.invokeExact(value)
    new ReplacedCodec(Builtins.replacedId, tracking, replace, () => byStrategy(Paths.unreplaced(cls), cls))
  }

  private def byStrategy(strategy: Int, cls: Class[_]): Codec = {
    val known = built.get(cls)
    // Not computed in the map: building may initialise the class, which may serialize.
    Option(known.get(strategy)).getOrElse {
      known.putIfAbsent(strategy, build(strategy, cls))
      known.get(strategy)
    }
  }

  private def build(strategy: Int, cls: Class[_]): Codec = {
    def changed = new InvalidClassException(cls.getName, "it is no longer the kind of class that Firesteel stored")
    def resolved(codec: Codec) =
      (if (Hooks.isSerializable(cls)) Hooks.of(cls).usableResolve else None).fold(codec)(new ResolvedCodec(codec, _))
    val concrete = !Modifier.isAbstract(cls.getModifiers) && !cls.isArray && Paths.enumOf(cls).isEmpty
    strategy match {
      case Descriptor.Fields if concrete && !FieldCodecs.isRecord(cls) =>
        resolved(HashTables.rehashing(cls, FieldCodecs.plain(cls, None)))
      case Descriptor.Record if FieldCodecs.isRecord(cls) => resolved(FieldCodecs.record(cls))
      case Descriptor.Hooked if concrete && Hooks.isSerializable(cls) =>
        resolved(HashTables.rehashing(cls, HookCodecs.serializable(cls)))
      case Descriptor.External if classOf[Externalizable].isAssignableFrom(cls) =>
        resolved(HookCodecs.externalizable(cls))
      case Descriptor.Kryo | Descriptor.KryoAlone => new KryoCodec(strategy, cls)
      case Descriptor.Java => JavaFallback.codec(cls)
      case Descriptor.Singleton =>
        ValueCodecs.singleton(Descriptor(strategy, cls), Paths.moduleOf(cls).getOrElse(throw changed))
      case Descriptor.Enum if cls.isEnum => ValueCodecs.enumeration(cls)
      case Descriptor.ObjectArray if cls.isArray =>
        new ObjectArrayCodec(Descriptor(strategy, cls), cls.getComponentType)
      case _ if strategy <= Descriptor.Java => throw changed
      case _ => throw Frame.damaged(s"strategy $strategy is unknown, and may come from a later release")
    }
  }

  private def isLibrary(cls: Class[_]): Boolean = Seq("java.", "scala.").exists(cls.getName.startsWith)
}

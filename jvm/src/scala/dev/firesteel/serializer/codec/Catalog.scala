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

  private def choose(cls: Class[_], loader: ClassLoader): Seq[LazyCodec] = {
    def only(codec: Codec) = Seq(new LazyCodec(() => codec))
    def taking(paths: Seq[Path]) = {
      // Asked now, since what is kept for a class must not hold the loader.
      val isAlone = paths.exists(usesKryo) && !kryo.tracksReferences(loader)
      paths.distinct.map(lazily(cls, isAlone))
    }
    if (cls != classOf[String] && kryo.isCustomised(cls, loader)) taking(Seq(Paths.Kryo))
    else if (kryo.hasAvroSchemaFor(cls)) taking(Seq(Paths.Kryo, Paths.Fields))
    else if (classOf[Schema].isAssignableFrom(cls))
      only(new ConstantCodec(Builtins.constantId, Builtins.forClass(cls).get))
    else if (LazyCollections.isView(cls))
      only(new ReplacedCodec(Builtins.replacedId, Tracking.BuiltIdentity, LazyCollections.itemsOf, null))
    else
      Builtins.forClass(cls).map(only).getOrElse {
        if (kryo.registrationRequired) kryo.requireRegistered(cls, loader)
        val paths = Paths.of(cls)
        // A hook writes proxies and parts that the user had no reason to register.
        val runsHooks = paths.head == Paths.Hooked || paths.head.isInstanceOf[Path.Replaced]
        if (kryo.registrationRequired && isLibrary(cls) && runsHooks) taking(Seq(Paths.Kryo))
        else if (cls.getName == RowSchema) only(new ConstantCodec(Builtins.constantId, taking(paths).head.codec))
        else taking(paths)
      }
  }
}

private[firesteel] object Catalog {
  private final class Choice { @volatile var paths: Array[LazyCodec] = _ }

  /** Built when first used, since most paths never are. */
  private final class LazyCodec(build: () => Codec) {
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

  private def usesKryo(path: Path): Boolean = path match {
    case Path.Guarded(inner, _) => usesKryo(inner)
    case _ => path == Paths.Kryo
  }

  private def lazily(cls: Class[_], isKryoAlone: Boolean)(path: Path): LazyCodec = {
    def codecOf(path: Path): Codec = path match {
      case Paths.Kryo if isKryoAlone => byStrategy(Descriptor.KryoAlone, cls)
      case Path.Stored(strategy) => byStrategy(strategy, Paths.enumOf(cls).getOrElse(cls))
      case Path.Guarded(inner, transients) => new GuardedCodec(codecOf(inner), transients.map(new Slot(_)))
      case Path.Replaced(onlyOnce) => replacing(cls, if (onlyOnce) Tracking.BuiltMutable else Tracking.BuiltIdentity)
    }
    new LazyCodec(() => codecOf(path))
  }

  private def replacing(cls: Class[_], tracking: Int): Codec = {
    val hook = Hooks.of(cls).writeReplace.get
    def replace(value: AnyRef): AnyRef = hook.invokeExact(value)
    new ReplacedCodec(Builtins.replacedId, tracking, replace, () => byStrategy(Paths.unreplaced(cls).strategy, cls))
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

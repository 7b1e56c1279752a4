package dev.firesteel.ffi

import java.io.{File, IOException}
import java.net.{URL, URLClassLoader}
import java.nio.file.Files

import scala.util.{Failure, Success, Try}

import dev.firesteel.conf.Settings
import dev.firesteel.util.Permissions
import org.apache.spark.SparkConf

/** Loads libfiresteel once for this class loader. */
private[firesteel] object NativeLibrary {
  private val FileName = System.mapLibraryName("firesteel")

  // A failure is kept too, so that every later use reports the original cause.
  @volatile private var outcome: Option[Try[URL]] = None

  /** Returns where the library came from. */
  def load(conf: => SparkConf): URL = outcome.getOrElse {
    synchronized {
      if (outcome.isEmpty) outcome = Some(Try(attempt(conf)))
      outcome.get
    }
  } match {
    case Success(source) => source
    case Failure(cause) => throw new IllegalStateException(cause.getMessage, cause.getCause)
  }

  def failure(conf: SparkConf): Option[String] = Try(load(conf)).failed.toOption.map(_.getMessage)

  def ensureLoaded(): Unit = load(new SparkConf)

  private def attempt(conf: SparkConf): URL = {
    val source = supplied.getOrElse(bundled)
    val failures = Vector.newBuilder[(String, Throwable)]
    val loaded = directories(conf).exists { directory =>
      try {
        loadCopy(source, directory, trusted = Settings.LibraryDirectory(conf).nonEmpty)
        true
      } catch {
        case cause @ (_: IOException | _: UnsatisfiedLinkError) =>
          failures += directory -> cause
          false
      }
    }
    if (!loaded) {
      val tried = failures.result()
      throw new IllegalStateException(
        s"Firesteel could not load its native library $source. " +
          tried.map { case (directory, cause) => s"From $directory: $cause. " }.mkString +
          s"If the directory is mounted noexec, is not writable or is shared, set ${Settings.LibraryDirectory.key}.",
        tried.head._2
      )
    }
    checkAbi(source)
    try Native.selfTest()
    catch { case cause: IOException => throw new IllegalStateException(s"$source fails its self-test: $cause", cause) }
    source
  }

  /** A library passed in `--jars`, which Spark lists among its class loader's URLs. */
  private def supplied: Option[URL] =
    Iterator(Thread.currentThread.getContextClassLoader, getClass.getClassLoader)
      .flatMap(Iterator.iterate(_)(_.getParent).takeWhile(_ != null))
      .collect { case loader: URLClassLoader => loader.getURLs }
      .flatMap(_.iterator)
      .find(_.getPath.endsWith("/" + FileName))

  private def bundled: URL = {
    val system = sys.props("os.name").toLowerCase(java.util.Locale.ROOT).replace(" ", "")
    val platform = system + "-" + sys.props("os.arch").replace("amd64", "x86_64")
    Option(getClass.getResource(s"/dev/firesteel/native/$platform/$FileName")).getOrElse {
      throw new IllegalStateException(
        s"This Firesteel jar has no native library for $platform. Run `cargo build --release` in " +
          s"Firesteel's source on that platform, and add target/release/$FileName to --jars."
      )
    }
  }

  private def directories(conf: SparkConf): Seq[String] =
    Settings.LibraryDirectory(conf).map(Seq(_)).getOrElse {
      val local = Seq("LOCAL_DIRS", "SPARK_LOCAL_DIRS").flatMap(sys.env.get) ++ conf.getOption("spark.local.dir")
      (sys.props("java.io.tmpdir") +: local.flatMap(_.split(",")).map(_.trim)).distinct
    }

  /** A copy of its own lets each class loader load the library. Only this user can reach it. */
  private def loadCopy(source: URL, directory: String, trusted: Boolean): Unit = {
    val folder =
      Files.createTempDirectory(Files.createDirectories(new File(directory).getCanonicalFile.toPath), "firesteel-")
    val copy = folder.resolve(FileName)
    try {
      if (!trusted) Permissions.requireFixedPath(folder)
      val connection = source.openConnection()
      // A cached jar would be shared with, and closed by, other class loaders.
      connection.setUseCaches(false)
      val bytes = connection.getInputStream
      try Files.copy(bytes, copy)
      finally bytes.close()
      System.load(copy.toString)
    } finally Seq(copy, folder).foreach(Files.deleteIfExists)
  }

  private def checkAbi(source: URL): Unit = {
    val found =
      try s"ABI version ${Native.abiVersion()}"
      catch { case _: UnsatisfiedLinkError => "no Firesteel ABI version" }
    if (found != s"ABI version ${Native.ABI_VERSION}") {
      throw new IllegalStateException(
        s"$source has $found, but this Firesteel jar needs ${Native.ABI_VERSION}. " +
          "Use the library that was built with the jar, or leave it out of --jars."
      )
    }
  }
}

package dev.firesteel.serializer

import java.io.ByteArrayOutputStream
import java.net.URLClassLoader
import java.nio.file.Files
import javax.tools.ToolProvider

import org.apache.commons.io.FileUtils

/** Java sources, compiled now and given a loader of their own. Each is the body of a file, by its class's name. */
final class Compiled(sources: (String, String)*) extends AutoCloseable {
  private val folder = Files.createTempDirectory("classes")

  locally {
    val files = sources.map { case (name, source) =>
      Files.write(folder.resolve(s"$name.java"), source.getBytes).toString
    }
    val kryo = classOf[com.esotericsoftware.kryo.Kryo].getProtectionDomain.getCodeSource.getLocation.getPath
    val errors = new ByteArrayOutputStream
    val arguments = Seq("-nowarn", "-proc:none", "-cp", kryo) ++ files
    assert(ToolProvider.getSystemJavaCompiler.run(null, null, errors, arguments: _*) == 0, errors)
  }

  val loader = new URLClassLoader(Array(folder.toUri.toURL), getClass.getClassLoader)

  def create(name: String): AnyRef = loader.loadClass(name).getConstructor().newInstance().asInstanceOf[AnyRef]

  def delete(name: String): Unit = Files.delete(folder.resolve(s"$name.class"))

  override def close(): Unit = FileUtils.deleteDirectory(folder.toFile)
}

object Compiled {
  def under[T](loader: ClassLoader)(body: => T): T = {
    val before = Thread.currentThread.getContextClassLoader
    Thread.currentThread.setContextClassLoader(loader)
    try body
    finally Thread.currentThread.setContextClassLoader(before)
  }
}

package dev.firesteel

import java.io.File
import java.nio.charset.StandardCharsets.UTF_8
import java.nio.file.Files

import org.scalatest.{Failed, Outcome, TestSuite, TestSuiteMixin}

/** Fails a test in which any JVM logged a warning of Firesteel's, or a listener threw, unless the test expects it. */
trait Warnings extends TestSuiteMixin { this: TestSuite =>
  private var expected = Seq.empty[String]

  def expectWarnings(parts: String*): Unit = expected ++= parts

  abstract override def withFixture(test: NoArgTest): Outcome = {
    expected = Nil
    val outcome = super.withFixture(test)
    val unexpected = Warnings.take().filterNot(entry => expected.exists(entry.contains))
    if (unexpected.isEmpty || !outcome.isSucceeded) outcome
    else Failed(s"unexpected warnings:\n${unexpected.take(3).mkString.take(4000)}")
  }
}

object Warnings {

  /** The entries since the last call, from the file that log4j2.properties describes. */
  def take(): Seq[String] = {
    val file = new File(sys.env("FIRESTEEL_TEST_WARNINGS")).toPath
    val text = if (Files.exists(file)) new String(Files.readAllBytes(file), UTF_8) else ""
    Files.write(file, Array.emptyByteArray)
    text.split("(?m)^WARNING: ").toSeq.filter(_.nonEmpty)
  }
}

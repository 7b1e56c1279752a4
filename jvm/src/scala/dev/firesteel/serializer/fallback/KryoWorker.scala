package dev.firesteel.serializer.fallback

import com.esotericsoftware.kryo.Kryo
import com.esotericsoftware.kryo.io.{Input, Output}
import dev.firesteel.serializer.core.{LaneSink, LaneSource, StreamKryo}

/** One thread's Kryo.
  *
  * @param sharesObjects whether Kryo's references are those of the record around it, rather than its own
  * @param isHandedBack whether a class is written by Firesteel even inside one of Kryo's objects, if they are
  */
private[firesteel] final class KryoWorker(
    newKryo: () => Kryo,
    val loader: ClassLoader,
    sharesObjects: Boolean,
    isHandedBack: Class[_] => Boolean
) extends StreamKryo {
  private[this] var kryo: Kryo = _
  private[this] val references = new RecordReferences
  private[this] val output = new Output(256, -1)
  private[this] val input = new Input

  /** The context of the stream that Kryo is working for, or null. */
  private[this] var user: AnyRef = _

  /** For a user's Kryo serializer that calls Spark's serializer in turn. */
  private[this] lazy val nested = new KryoWorker(newKryo, loader, sharesObjects, isHandedBack)

  def requireRegistered(cls: Class[_]): Unit = built.getRegistration(cls): Unit

  override def write(sink: LaneSink, value: AnyRef): Unit =
    if (user != null && (user ne sink.context)) nested.write(sink, value)
    else {
      // The same stream comes back here when Kryo hands it a part that holds another of Kryo's objects.
      val out = if (user == null) output else new Output(256, -1)
      out.clear()
      workFor(sink.context) {
        references.beginWriting(sink.context, value)
        kryo.writeObject(out, value, HandBackSerializer.ownSerializer(kryo, value.getClass))
      }
      sink.putBlob(0, out.getBuffer, out.position)
    }

  override def read(source: LaneSource, cls: Class[_]): AnyRef =
    if (user != null && (user ne source.context)) nested.read(source, cls)
    else {
      val in = if (user == null) input else new Input
      in.setBuffer(source.getBlob(0))
      workFor(source.context) {
        references.beginReading(source.context, cls)
        kryo.readObject(in, cls, HandBackSerializer.ownSerializer(kryo, cls)).asInstanceOf[AnyRef]
      }
    }

  private def built: Kryo = {
    if (kryo == null) {
      val fresh = newKryo()
      // Each blob must stand alone, since records are reordered.
      fresh.setAutoReset(true)
      if (sharesObjects) {
        fresh.setReferenceResolver(references)
        HandBackSerializer.install(fresh, references, isHandedBack)
      }
      kryo = fresh
    }
    kryo
  }

  private def workFor[T](context: AnyRef)(work: => T): T = {
    val outer = user
    built
    user = context
    try work
    catch {
      case failure: Throwable =>
        if (outer == null) kryo = null // Its state is unknown.
        throw failure
    } finally {
      user = outer
      if (outer == null) references.end()
    }
  }
}

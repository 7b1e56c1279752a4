package dev.firesteel.serializer;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.KryoSerializable;
import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.Output;
import com.esotericsoftware.kryo.serializers.FieldSerializer;
import java.io.*;
import java.util.*;
import java.util.function.IntSupplier;
import org.apache.avro.Schema;
import org.apache.avro.SchemaBuilder;
import org.apache.avro.specific.SpecificRecordBase;
import org.apache.spark.TaskContext;

/** Classes that Kryo or Java serialization carries, each in a way of its own. */
public final class Awkward {
  private Awkward() {}

  public static final class Owner {
    public Object part;
    public int[] shared = {1};
  }

  public static final class Part implements KryoSerializable {
    public Object held;

    @Override
    public void write(Kryo kryo, Output out) {
      kryo.writeClassAndObject(out, held);
    }

    @Override
    public void read(Kryo kryo, Input in) {
      held = kryo.readClassAndObject(in);
    }
  }

  /** A registrator gives these an instantiator, and a serializer that also writes transients. */
  public static final class Injected {
    public transient String service;
  }

  public static final class WithTransients {
    public transient int count;
  }

  public static final class Annotated {
    @FieldSerializer.Optional("never")
    public Thread worker;

    public int value;
  }

  public static final class OnlyForKryo implements KryoSerializable, Externalizable {
    public int value;

    @Override
    public void write(Kryo kryo, Output out) {
      out.writeInt(value);
    }

    @Override
    public void read(Kryo kryo, Input in) {
      value = in.readInt();
    }

    @Override
    public void writeExternal(ObjectOutput out) {
      throw new UnsupportedOperationException("use Kryo");
    }

    @Override
    public void readExternal(ObjectInput in) {}
  }

  public static final class RefusesReading implements Serializable {
    public int value;

    private void readObject(ObjectInputStream in) throws IOException {
      throw new InvalidObjectException("not by Java");
    }
  }

  public static class ReadsByName implements Serializable {
    public int value;

    private void readObject(ObjectInputStream in) throws IOException, ClassNotFoundException {
      value = in.readFields().get("value", 0);
    }
  }

  public static class RefusesOdd extends ReadsByName {
    private void readObject(ObjectInputStream in) throws IOException, ClassNotFoundException {
      in.defaultReadObject();
      if (value % 2 == 1) throw new IOException("odd");
    }
  }

  public static class Outdated implements Externalizable {
    public int old;

    @Override
    public void writeExternal(ObjectOutput out) throws IOException {
      out.writeInt(old);
    }

    @Override
    public void readExternal(ObjectInput in) throws IOException {
      old = in.readInt();
    }
  }

  public static final class Extended extends Outdated {
    public String added;
  }

  public static final class Counting extends HashMap<String, Integer> {
    public final transient List<String> seen = new ArrayList<>();
  }

  public static final class Logged implements Serializable {
    public final transient List<String> seen = new ArrayList<>();

    private void writeObject(ObjectOutputStream out) throws IOException {
      out.defaultWriteObject();
    }
  }

  /** Its constructor adds an item, which a copy must not get twice. */
  public static final class Primed extends LinkedList<String> {
    public final transient List<String> seen = new ArrayList<>();

    public Primed() {
      add("first");
    }
  }

  public static final class Indexed implements Serializable {
    public String text = "";
    private transient String upper = "";

    public void set(String value) {
      text = value;
      upper = null;
    }

    public String upper() {
      if (upper == null) upper = text.toUpperCase();
      return upper;
    }
  }

  public static final class NeverConstructed implements Serializable {
    public int value;
    public transient Object scratch;

    public NeverConstructed(int value) {
      this.value = value;
    }

    private NeverConstructed() {
      throw new UnsupportedOperationException();
    }
  }

  public static class HoldsResource {
    public final IntSupplier resource = () -> 7;
  }

  public static final class UsesResource extends HoldsResource implements Serializable {
    public int value;
  }

  public static final class Buffer extends ByteArrayOutputStream implements Serializable {}

  public static final class ReadsOneByOne implements Serializable {
    public String first;
    public String second;

    private void readObject(ObjectInputStream in) throws IOException, ClassNotFoundException {
      first = (String) in.readObject();
      second = (String) in.readObject();
    }
  }

  public static final class Unshared implements Serializable {
    public transient List<Integer> values = new ArrayList<>();

    private void writeObject(ObjectOutputStream out) throws IOException {
      int[] reused = new int[1];
      for (reused[0] = 0; reused[0] < 3; reused[0]++) out.writeUnshared(reused);
    }

    private void readObject(ObjectInputStream in) throws IOException, ClassNotFoundException {
      values = new ArrayList<>();
      for (int n = 0; n < 3; n++) values.add(((int[]) in.readUnshared())[0]);
    }
  }

  public static final class Forgiving implements Serializable {
    public transient Object value;

    private void writeObject(ObjectOutputStream out) throws IOException {
      try {
        out.writeObject(value);
      } catch (IOException e) {
        out.writeObject("lost");
      }
    }

    private void readObject(ObjectInputStream in) throws IOException, ClassNotFoundException {
      value = in.readObject();
    }
  }

  public static final class Proxied implements Serializable {
    public Object held;

    private Object writeReplace() {
      return new Stand(held);
    }

    private record Stand(Object held) implements Serializable {
      private Object readResolve() {
        Proxied copy = new Proxied();
        copy.held = held;
        return copy;
      }
    }
  }

  public static class Identified implements Serializable {
    public UUID id = UUID.randomUUID();

    @Override
    public int hashCode() {
      return id.hashCode();
    }

    @Override
    public boolean equals(Object other) {
      return other instanceof Identified that && id.equals(that.id);
    }
  }

  public static final class Friend extends Identified {
    public Set<Friend> friends = new HashSet<>();
  }

  /** A link of a chain whose hooks need their own thread. */
  public static final class Link implements Serializable {
    private static final Object LOCK = new Object();
    public Link next;
    public transient boolean sawTask;
    public transient Thread reader;

    public static Link chain(int length) {
      Link first = null;
      for (int n = 0; n < length; n++) {
        Link link = new Link();
        link.next = first;
        first = link;
      }
      return first;
    }

    private void writeObject(ObjectOutputStream out) throws IOException {
      synchronized (LOCK) {
        out.defaultWriteObject();
      }
    }

    private void readObject(ObjectInputStream in) throws IOException, ClassNotFoundException {
      sawTask = TaskContext.get() != null;
      reader = Thread.currentThread();
      synchronized (LOCK) {
        in.defaultReadObject();
      }
    }
  }

  /** As Avro's compiler would write it. */
  public static final class Specific extends SpecificRecordBase {
    public static final Schema SCHEMA$ =
        SchemaBuilder.record("Specific").fields().requiredString("name").endRecord();

    public CharSequence name;

    @Override
    public Schema getSchema() {
      return SCHEMA$;
    }

    @Override
    public Object get(int field) {
      return name;
    }

    @Override
    public void put(int field, Object value) {
      name = (CharSequence) value;
    }

    @Override
    public void writeExternal(ObjectOutput out) throws IOException {
      new org.apache.avro.specific.SpecificDatumWriter<Specific>(SCHEMA$)
          .write(this, org.apache.avro.specific.SpecificData.getEncoder(out));
    }

    @Override
    public void readExternal(ObjectInput in) throws IOException {
      new org.apache.avro.specific.SpecificDatumReader<Specific>(SCHEMA$)
          .read(this, org.apache.avro.specific.SpecificData.getDecoder(in));
    }
  }
}

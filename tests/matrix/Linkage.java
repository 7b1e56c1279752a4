import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Collections;
import java.util.Objects;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.stream.Stream;
import org.apache.xbean.asm9.ClassReader;
import org.apache.xbean.asm9.tree.AbstractInsnNode;
import org.apache.xbean.asm9.tree.ClassNode;
import org.apache.xbean.asm9.tree.FieldInsnNode;
import org.apache.xbean.asm9.tree.MethodInsnNode;
import org.apache.xbean.asm9.tree.TypeInsnNode;

/** Prints each class, method and field that the given jar uses and the class path lacks. */
public final class Linkage {
  public static void main(String[] args) throws IOException {
    try (JarFile jar = new JarFile(args[0])) {
      Collections.list(jar.entries()).stream()
          .map(JarEntry::getName)
          .filter(name -> name.endsWith(".class"))
          .flatMap(name -> read(name.replace(".class", ""), 0).methods.stream())
          .flatMap(method -> Stream.of(method.instructions.toArray()))
          .map(Linkage::useBy)
          .filter(use -> use != null && !use.owner.startsWith("["))
          .distinct()
          .forEach(use -> System.out.println((use.resolves() ? "found " : "missing ") + use));
    }
  }

  /** A member's name and descriptor, or no member for the class itself. */
  private record Use(String owner, String member) {
    boolean resolves() {
      ClassNode type = read(owner, ClassReader.SKIP_CODE);
      if (type == null || member.isEmpty()) return type != null;
      // A method handle takes any signature.
      if (owner.equals("java/lang/invoke/MethodHandle")) return true;
      return type.methods.stream().anyMatch(method -> member.equals(method.name + method.desc))
          || type.fields.stream().anyMatch(field -> member.equals(field.name + field.desc))
          || Stream.concat(Stream.of(type.superName), type.interfaces.stream())
              .filter(Objects::nonNull)
              .anyMatch(parent -> new Use(parent, member).resolves());
    }
  }

  private static Use useBy(AbstractInsnNode step) {
    if (step instanceof MethodInsnNode call) return new Use(call.owner, call.name + call.desc);
    if (step instanceof FieldInsnNode field) return new Use(field.owner, field.name + field.desc);
    return step instanceof TypeInsnNode type ? new Use(type.desc, "") : null;
  }

  private static ClassNode read(String name, int options) {
    try (InputStream bytes = ClassLoader.getSystemResourceAsStream(name + ".class")) {
      if (bytes == null) return null;
      ClassNode type = new ClassNode();
      new ClassReader(bytes).accept(type, options);
      return type;
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }
}

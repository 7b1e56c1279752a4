package dev.firesteel.serializer.core

import dev.firesteel.ffi.Jdk

/** Strings as Latin-1 where they fit, else as UTF-16, which unlike UTF-8 keeps lone surrogates. */
private[firesteel] object StringBytes {

  /** One byte a character, or null if some character needs two. The caller must not change it. */
  def latin1(text: String): Array[Byte] = {
    val own = Jdk.latin1Bytes(text)
    if (own != null) own else narrow(text)
  }

  def putUtf16(text: String, target: Array[Byte], from: Int): Unit = {
    var index = 0
    while (index < text.length) {
      val unit = text.charAt(index)
      target(from + 2 * index) = unit.toByte
      target(from + 2 * index + 1) = (unit >> 8).toByte
      index += 1
    }
  }

  def fromUtf16(source: Array[Byte], from: Int, bytes: Int): String = {
    val units = new Array[Char](bytes / 2)
    var index = 0
    while (index < units.length) {
      units(index) = (source(from + 2 * index) & 0xff | source(from + 2 * index + 1) << 8).toChar
      index += 1
    }
    new String(units)
  }

  private def narrow(text: String): Array[Byte] = {
    var index = 0
    while (index < text.length && text.charAt(index) <= 0xff) index += 1
    if (index == text.length) text.getBytes(java.nio.charset.StandardCharsets.ISO_8859_1) else null
  }
}

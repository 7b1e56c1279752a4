package dev.firesteel.util

import java.lang.reflect.{Field, InvocationTargetException, Method}

import scala.collection.concurrent.TrieMap
import scala.language.dynamics

import org.apache.commons.lang3.ClassUtils
import org.apache.commons.lang3.reflect.FieldUtils

/** An object of a library that Firesteel is not built against. Any method can be called on it, public or not.
  *
  * Such a library is optional, and may be in a class loader that ours cannot see.
  */
private[firesteel] final class Foreign private (val own: AnyRef, owner: Class[_]) extends Dynamic {
  def applyDynamic(name: String)(arguments: Any*): Foreign = {
    val values = arguments.map(_.asInstanceOf[AnyRef]).toArray
    val method = Foreign.methods.get(owner).getOrElseUpdate(name -> values.length, find(name, values))
    try Foreign(method.invoke(own, values: _*))
    catch { case thrown: InvocationTargetException => throw thrown.getCause }
  }

  def as[T]: T = own.asInstanceOf[T]
  def option: Option[Foreign] = if (own == null) None else Some(this)
  def className: String = owner.getName
  def responds(name: String): Boolean = allMethods.exists(_.getName == name)
  def fields: Seq[Field] = FieldUtils.getAllFields(owner).toVector.map { field => field.setAccessible(true); field }
  def read(name: String): Foreign = Foreign(FieldUtils.readField(own, name, true))

  /** Of a Java collection. */
  def items: Vector[Foreign] = {
    val all = Vector.newBuilder[Foreign]
    as[java.lang.Iterable[AnyRef]].forEach(item => all += Foreign(item))
    all.result()
  }

  /** Another class of the same library. */
  def beside(name: String): Class[_] = Class.forName(name, true, owner.getClassLoader)

  override def toString: String = String.valueOf(own)

  private def allMethods: Iterator[Method] = owner.getMethods.iterator ++
    Iterator.iterate[Class[_]](owner)(_.getSuperclass).takeWhile(_ != null).flatMap(_.getDeclaredMethods.iterator)

  private def find(name: String, values: Array[AnyRef]) = {
    val types = ClassUtils.toClass(values: _*)
    val method = allMethods
      .find(method => method.getName == name && ClassUtils.isAssignable(types, method.getParameterTypes, true))
      .getOrElse(throw new NoSuchMethodException(s"$className.$name"))
    method.setAccessible(true)
    method
  }
}

private[firesteel] object Foreign {
  def apply(own: AnyRef): Foreign = new Foreign(own, if (own == null) classOf[AnyRef] else own.getClass)

  /** For the static methods of a class. */
  def statics(owner: Class[_]): Foreign = new Foreign(null, owner)

  /** By name and number of arguments. */
  private val methods = new ClassValue[TrieMap[(String, Int), Method]] {
    override def computeValue(owner: Class[_]): TrieMap[(String, Int), Method] = TrieMap.empty
  }
}

package dev.firesteel.util

private[firesteel] object Release {
  val Version: String = String.valueOf(getClass.getPackage.getImplementationVersion)
}

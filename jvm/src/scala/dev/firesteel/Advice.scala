package dev.firesteel

import dev.firesteel.advisor.Verdict

/** Whether caching a DataFrame pays. Times are task time for one pass over all of it, estimated from a sample. */
final class Advice private[firesteel] (verdict: Verdict) {
  def uses: Int = verdict.uses
  def rows: Long = verdict.estimate.rows
  def sizeBytes: Long = verdict.estimate.bytes

  /** A name for `StorageLevel.fromString`. */
  def level: String = verdict.level
  def computeSeconds: Double = verdict.estimate.computeSeconds
  def writeSeconds: Double = verdict.estimate.writeSeconds
  def readSeconds: Double = verdict.estimate.readSeconds

  /** The number of uses, the first included, from which caching is the faster. -1 if it never is. */
  def breakEvenUses: Int = verdict.breakEvenUses
  def pays: Boolean = verdict.pays
  def savedSeconds: Double = verdict.savedSeconds

  override def toString: String = verdict.message
}

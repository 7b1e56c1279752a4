package dev.firesteel.util

/** Why Firesteel cannot do all that it should.
  *
  * @param cause a clause, as after "since"
  * @param fix a sentence with the line that mends it
  */
private[firesteel] final case class Lack(cause: String, fix: String)

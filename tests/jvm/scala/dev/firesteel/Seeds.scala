package dev.firesteel

import scala.concurrent.duration._

import org.scalatest.Assertions.withClue

/** The seeds of a property test: a fixed few in CI, and as many as there is time for in `./dev fuzz`. */
object Seeds {

  /** Returns how many it ran. */
  def each(quick: Int)(check: Long => Unit): Int = {
    val first = sys.env.get("FIRESTEEL_FIRST_SEED").fold(1L)(_.toLong)
    val deadline = sys.env.get("FIRESTEEL_FUZZ_MINUTES").map(_.toDouble.minutes.fromNow)
    val count = sys.env.get("FIRESTEEL_SEEDS").fold(quick)(_.toInt)
    val seeds = Iterator.from(0).takeWhile(done => deadline.fold(done < count)(_.hasTimeLeft())).map(first + _)
    seeds.count { seed =>
      withClue(s"FIRESTEEL_FIRST_SEED=$seed: ")(check(seed))
      true
    }
  }
}

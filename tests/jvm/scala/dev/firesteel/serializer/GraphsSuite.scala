package dev.firesteel.serializer

class GraphsSuite extends RoundTrips {
  import RandomGraphs.describe

  test("random object graphs come back whole") {
    for (seed <- 1L to 60L) withClue(s"seed $seed: ") {
      val graphs = new RandomGraphs(seed)
      val records = Vector.fill(Seq(1, 30, 700)(seed.toInt % 3))(graphs.record())
      for (purpose <- Seq(StreamPurpose.Stream, StreamPurpose.Block)) {
        recordsOf(bytesOf(records, purpose), purpose).zipAll(records, "missing", "extra").foreach {
          case (copy, record) =>
            assert(describe(copy) == describe(record))
        }
      }
    }
  }
}

package dev.firesteel.sql.program

/** Prints docs/functions.md from the tables of functions. */
private[firesteel] object FunctionsPage {
  def main(args: Array[String]): Unit = {
    val groups = Functions.listed.map { case (heading, rows) => s"| $heading | ${rows.mkString("; ")} |" }
    print(s"""# Functions that run in Rust
             |
             |These have a kernel, and so are the fastest in a [query on a cache](queries.md). Any other deterministic function works
             |too, since the scan [asks Spark](queries.md#any-expression) for it. `./dev docs` makes this page from the tables in the code.
             |
             |Kernels compute with booleans, integers, floats, decimals, dates, both timestamps, year-month and day-time intervals, binary,
             |and strings with no collation. A value of any other type can be a key, an argument for Spark, or the result of `first`.
             |
             |## Expressions
             |
             |""".stripMargin)
    (Seq("| Kind | Functions |", "|---|---|") ++ groups).foreach(println)
    println("\n## Aggregates\n\nEach may have `DISTINCT` or `FILTER`.\n")
    Aggregates.listed.foreach(row => println(s"- $row"))
    println(
      "\nFor the last two, Rust gathers each group's values, or each distinct one with its count, and Spark finishes."
    )
    println("`collect_set` and `mode` of floats stay in Spark.")
  }
}

package dev.firesteel.sql

import java.io.File
import java.nio.file.LinkOption.NOFOLLOW_LINKS
import java.nio.file.{Files, Path}

import scala.util.{Random, Try}

import com.univocity.parsers.csv.CsvParser
import dev.firesteel.conf.Settings
import dev.firesteel.ffi.{BatchBytes, FiledBatch}
import dev.firesteel.sql.files.PlainCsv
import dev.firesteel.store.files._
import dev.firesteel.util.Permissions
import dev.firesteel.{Firesteel, Seeds, SparkSuite}
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.csv.CSVOptions

/** The parts of the file cache that need no executor, or a context of their own. */
class FileCacheLocalSuite extends SparkSuite {
  private final class Folder(budget: Long) {
    val place: FolderPlace = FolderPlace(temporaryDirectory().toString, Some(budget))
    val folder: FileFolder = FileFolder.open(place)
    val root: File = new File(place.directory, "firesteel")

    /** An entry of 100 kB that was last used `age` seconds ago. Gives whether it was let in. */
    def add(name: String, idleFor: Int, age: Int = 0, readMillis: Int = 10, user: String = "ann"): Boolean =
      try {
        val writer = folder.writer(place, System.currentTimeMillis - idleFor * 1000L)
        try {
          writer.append(FiledBatch(1, 1, new BatchBytes.OnHeap(new Array[Byte](100000))))
          val index =
            EntryIndex("key", name, Long.MaxValue, readMillis * 1000000L, 1, Seq(EntryColumn("c", 2)), writer.finish())
          writer
            .publish(SplitId(Digest.ofFile(user, name), "v", 0), index)
            .toFile
            .setLastModified(System.currentTimeMillis - age * 1000L)
        } finally writer.close()
      } catch { case NotKept.NoRoom => false }

    def holds(name: String, user: String = "ann"): Boolean = folder.entriesOf(Digest.ofFile(user, name)).nonEmpty
  }

  test("use decides what gets in, and cost what goes") {
    val cache = new Folder(390000)
    assert(
      cache.add("dear", 0, age = 60, readMillis = 900) && cache.add("cheap", 0, age = 50) && cache.add(
        "busy",
        0,
        age = 1
      )
    )
    assert(!cache.add("seldom", idleFor = 100) && !cache.add("seldom", idleFor = 100))
    assert(cache.add("often", idleFor = 20))
    assert(Seq("dear", "cheap", "busy", "often").map(cache.holds(_)) == Seq(true, false, true, true))
    FileFolder.open(cache.place.copy(budget = Some(150000)))
    assert(Seq("dear", "busy", "often").count(cache.holds(_)) == 1)
  }

  test("what a killed process left is cleared up, and counted again") {
    val cache = new Folder(390000)
    assert(cache.add("one", 0) && cache.add("two", 0))
    val (draft, empty) = (cache.root.toPath.resolve("drafts/dead"), cache.root.toPath.resolve("entries/empty"))
    Files.write(draft, new Array[Byte](200000))
    Files.createDirectory(empty)
    Files.write(cache.root.toPath.resolve("account"), new Array[Byte](40))
    assert(cache.add("three", 100) && !cache.add("four", 100))
    assert(!Files.exists(draft) && !Files.exists(empty))
  }

  test("users who share an account share no entry") {
    val cache = new Folder(1 << 20)
    assert(cache.add("file:/t/a", 0) && !cache.holds("file:/t/a", "bob") && cache.add("file:/t/a", 0, user = "bob"))
    assert(cache.folder.forget("bob", "file:/t").size == 1)
    assert(cache.holds("file:/t/a") && !cache.holds("file:/t/a", "bob"))
  }

  test("a folder is refused if another account could replace a step of its path") {
    def below(prepare: Path => Path) = {
      val top = temporaryDirectory().toPath
      Try(
        FileFolder.open(FolderPlace(prepare(Files.createDirectory(top.resolve("above"))).resolve("a/b").toString, None))
      )
    }
    def withMode(octal: String)(folder: Path) = Files.setAttribute(folder, "unix:mode", Integer.parseInt(octal, 8))
    def linked(folder: Path) = Files.createSymbolicLink(folder.resolve("link"), temporaryDirectory().toPath)
    def behindLink(folder: Path) = Files.createSymbolicLink(temporaryDirectory().toPath.resolve("link"), folder)
    for (mode <- Seq("755", "1777")) assert(below(withMode(mode)).isSuccess)
    assert(below(linked).isSuccess)
    val open = Seq("2775", "2770", "757").map(mode => below(withMode(mode))) ++
      Seq(below(folder => linked(withMode("777")(folder))), below(folder => behindLink(withMode("2775")(folder))))
    for (outcome <- open) assert(outcome.failed.get.getMessage.contains("other users can rename files in"))
    // Only root can give a file away.
    if (sys.props("user.name") == "root") {
      assert(below(withMode("775")).isFailure)
      def givenAway(path: Path) = Files.setAttribute(path, "unix:uid", 4242, NOFOLLOW_LINKS)
      val others = Seq(
        below(givenAway),
        below(folder => givenAway(withMode("1777")(folder))),
        below(folder => givenAway(linked(withMode("1777")(folder))))
      )
      for (outcome <- others) assert(outcome.failed.get.getMessage.contains("belongs to 4242"))
    }
  }

  test("a group is trusted only if it is one account's own") {
    val accounts =
      Seq("root:x:0:0::/:", "ann:x:1:11::/:", "bob:x:2:12::/:", "cy:x:3:13::/:", "di:x:4:13::/:", "ed:x:5:14::/:")
    val groups = Seq("root:x:0:", "ann:x:11:", "bob:x:12:ann", "cy:x:13:", "staff:x:14:")
    assert((0 to 6).flatMap(Permissions.personalGroupOf(_, accounts, groups)) == Seq(11))
  }

  test("the folder as people type it") {
    for (text <- Seq("/ssd/my cache", " /ssd/my cache/ ", "file:///ssd/my cache", "file:/ssd/my cache"))
      assert(Settings.FilesDirectory.read(text).contains("/ssd/my cache"))
    assert(
      Settings.FilesDirectory.read("~/c").contains(sys.props("user.home") + "/c") && Settings.FilesDirectory
        .read("")
        .isEmpty
    )
    for (text <- Seq("s3a://bucket/cache", "hdfs:///cache", "/ssd1,/ssd2"))
      assert(
        intercept[IllegalArgumentException](Settings.FilesDirectory.read(text)).getMessage
          .contains("one folder on a local disk")
      )
  }

  test("a plain line of CSV splits alike whichever columns are asked for") {
    var (plain, differing) = (0, 0)
    Seeds.each(quick = 60) { seed =>
      val random = new Random(seed * 7919)
      def one[T](choices: T*) = choices(random.nextInt(choices.size))
      val chosen = Map(
        "sep" -> one(",", ",", "\t", " "),
        "escape" -> one("\\", "\""),
        "ignoreLeadingWhiteSpace" -> one("false", "true"),
        "unescapedQuoteHandling" -> one("STOP_AT_DELIMITER", "STOP_AT_CLOSING_QUOTE", "BACK_TO_DELIMITER", "SKIP_VALUE")
      )
      val options = new CSVOptions(chosen, true, "UTC")
      val judge = new PlainCsv(options.delimiter.head, options.quote, options.escape, 3)
      def newParsers = (0 to 2).toSet[Int].subsets().filter(_.nonEmpty).map(_.toList.sorted).toList.map { columns =>
        val settings = options.asParserSettings
        if (columns.size < 3) settings.selectIndexes(columns.map(Int.box): _*)
        columns -> new CsvParser(settings)
      }
      // A tokenizer keeps some state from line to line, and a split is plain only if all its lines are.
      val (ofPlain, ofOthers) = (newParsers, newParsers)
      for (_ <- 1 to 400) {
        def text = Seq.fill(random.nextInt(4))(one("a", "b", "7", " ", "\t", ",", "\\", "\"", "é", "#")).mkString
        val line = Seq.fill(one(3, 3, 3, 2, 4))(one(text, "\"" + text + "\"")).mkString(options.delimiter)
        def split(parser: CsvParser) = Option(parser.parseLine(line)).fold(List.empty[String])(_.toList)
        if (line.trim.nonEmpty) {
          val parsers = if (judge.isPlain(line)) ofPlain else ofOthers
          val all = split(parsers.last._2)
          val isAlike = all.size == 3 && parsers.forall { case (columns, parser) => split(parser) == columns.map(all) }
          if (judge.isPlain(line)) {
            assert(isAlike, s"[$line] under $chosen")
            plain += 1
          } else if (!isAlike && all.size == 3) differing += 1
        }
      }
    }
    assert(plain > 1000 && differing > 0)
  }

  test("a new application starts warm, a finding suggests it, and encryption keeps everything out") {
    val folder = temporaryDirectory()
    val source = s"${temporaryDirectory()}/t"
    def run[T](settings: (String, String)*)(body: SparkSession => T) = {
      val spark = start("local[1]", settings: _*)
      try body(spark)
      finally spark.stop()
    }
    def hits(spark: SparkSession) = {
      assert(spark.read.parquet(source).selectExpr("sum(id)").collect().head.getLong(0) == 4950)
      Firesteel.report(spark).files.stream.mapToLong(_.get("hits").asInstanceOf[Long]).sum
    }
    val on = Seq(KeptFiles.DirectoryKey -> folder.toString, "spark.firesteel.files.minAge" -> "0")
    run("spark.firesteel.findings.minTime" -> "0") { spark =>
      spark.range(100).write.parquet(source)
      for (_ <- 1 to 3) hits(spark)
      val finding = Firesteel.report(spark).findings.stream.filter(_.get("kind") == "should_keep_files").findAny.get
      assert(finding.get("name") == s"file:$source" && finding.get("fix").toString.contains(KeptFiles.DirectoryKey))
    }
    run(on :+ ("spark.io.encryption.enabled" -> "true"): _*)(spark =>
      assert(Seq.fill(3)(hits(spark)).sum == 0 && folder.list.isEmpty)
    )
    // Applications differ in what describes them, in how they plan, and in credentials that have been renewed.
    def incidental(number: Int) = Seq(
      "spark.app.name" -> s"run $number",
      "spark.kubernetes.driver.pod.name" -> s"pod-$number",
      "spark.sql.shuffle.partitions" -> s"$number",
      "spark.hadoop.fs.s3a.secret.key" -> s"renewed $number"
    )
    assert((1 to 3).map(number => run(on ++ incidental(number): _*)(hits)) == Seq(0, 0, 1))
  }
}

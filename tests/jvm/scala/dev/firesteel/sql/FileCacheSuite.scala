package dev.firesteel.sql

import java.io.RandomAccessFile
import java.net.URI
import java.nio.file.attribute.PosixFilePermissions
import java.nio.file.{Files, Paths}

import dev.firesteel.sql.plan.FileCacheScanExec
import dev.firesteel.store.files.Entry
import dev.firesteel.{ClusterSuite, Firesteel}
import org.apache.commons.io.FileUtils
import org.apache.hadoop.fs.{FSDataInputStream, FileStatus, Path, RawLocalFileSystem}
import org.apache.hadoop.security.AccessControlException
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.functions.col

class FileCacheSuite extends ClusterSuite {
  import Answers._

  private def fresh(name: String)(body: KeptFiles => Unit): Unit = test(name) {
    val files = new KeptFiles(spark)
    body(files)
    assert(everywhere(() => Entry.usage.handles) == Seq(0, 0))
    assert(Option(files.folder.resolve("firesteel/drafts").toFile.list).forall(_.isEmpty))
    FileUtils.deleteDirectory(files.home.toFile)
  }

  private def table(rows: Long) = spark
    .range(0, rows, 1, 1)
    .selectExpr("id", "if(id % 7 = 0, null, concat('a, ', id % 9)) as label", "id / 8 as price", "int(id % 2) as part")

  private def saved(files: KeptFiles, name: String, rows: Long = 500) = {
    table(rows).write.parquet(files.path(name))
    spark.read.schema(table(1).schema).parquet(files.path(name))
  }

  private def csv(path: String, options: (String, String)*) =
    spark.read.schema("a int, b string, c int").options(options.toMap).csv(path)

  for (format <- Seq("parquet", "orc", "csv", "json"))
    fresh(s"$format is kept from its second read, column by column") { files =>
      table(36000).write.format(format).partitionBy("part").save(files.path("t"))
      val t = spark.read.format(format).schema(table(1).schema).load(files.path("t"))
      files.reads("spark", "miss", "hit")(t.groupBy("part").sum("price"))
      assert(files.entries.size == 2)
      files.reads("miss", "hit")(t.where("label = 'a, 3' and price > -1").select("id", "part"))
      // From two entries and the partition's value.
      files.reads("hit")(t.selectExpr("min(label)", "max(price)", "max(id)", "min(part)", "count(label)"))
      files.reads("hit")(t.where("id > 35990").selectExpr("*", "input_file_name()", "input_file_block_length()"))
      files.reads("hit")(t.groupBy().count())
      files.reads("spark")(t.where("id = 5").select("_metadata.file_size", "id"))
      assert(files.entries.size == 4)
      files.on {
        val query = t.where("id > 5").groupBy("label").count()
        query.collect()
        assert(nativeWork(query) == "filter aggregate")
      }
    }

  fresh("a changed, replaced, added or deleted file") { files =>
    val path = files.write("t/one.csv", "1,x,2")
    val planned = csv(files.path("t"))
    files.reads("spark", "miss", "hit")(planned.select("*"))
    val time = Files.getLastModifiedTime(Paths.get(path))
    files.write("t/one.csv", "3,y,4")
    Files.setLastModifiedTime(Paths.get(path), time)
    assert(files.reads("miss", "hit")(planned.select("*")) == Seq("(3,'y',4)"))
    assert(files.entries.size == 1)
    files.write("t/one.csv", "5,longer,6", "7,z,8")
    files.reads("miss")(planned.select("*"))
    files.write("t/two.csv", "9,new,9")
    assert(files.reads("any", "any", "hit")(csv(files.path("t"))).size == 3)
    val listed = csv(files.path("t"))
    Files.delete(Paths.get(path))
    assert(files.reads("any")(listed.select("*")).head == "a failure")
    withConf(spark, "spark.sql.files.ignoreMissingFiles" -> true)(
      assert(files.reads("any")(listed.select("*")).size == 1)
    )
  }

  fresh("a young file is not kept") { files =>
    val t = csv(files.write("t.csv", "1,x,2"))
    files.on(withConf(spark, "spark.firesteel.files.minAge" -> "1h")(for (_ <- 1 to 3) t.count()))
    assert(files.entries.isEmpty && files.reasons == Seq("a file has only just changed"))
  }

  fresh("another schema, option or time zone") { files =>
    val path = files.write("t.csv", "2024-01-01 10:00:00;1", "2024-06-01 10:00:00;NA")
    def read(schema: String, options: (String, String)*) =
      spark.read.schema(schema).option("sep", ";").options(options.toMap).csv(path)
    val answers = Seq(
      files.reads("spark", "miss", "hit")(read("t timestamp, n string")),
      files.reads("miss")(read("t timestamp, n string", "nullValue" -> "NA")),
      files.reads("miss")(read("t string, n string")),
      withConf(spark, "spark.sql.session.timeZone" -> "Asia/Tokyo")(files.reads("miss")(read("t timestamp, n string")))
    )
    assert(answers.distinct.size == 4)
  }

  fresh("a time with no date is kept only while no date changes") { files =>
    val t =
      spark.read.schema("dated timestamp, bare timestamp").csv(files.write("t.csv", "2020-01-01 10:30:00,10:30:00"))
    files.reads("spark", "miss")(t.select("dated"))
    files.reads("miss")(t.select("bare"))
    val expiries = files.entries
      .map(file => Entry.open(file.toPath))
      .map(entry =>
        try entry.index.expiry
        finally entry.close()
      )
    assert(expiries.max == Long.MaxValue && expiries.min <= System.currentTimeMillis + 900000)
  }

  fresh("malformed rows depend on the columns, the filters and the mode") { files =>
    val path = files.write("t.csv", "1,x,2", "oops,y,3", "4,z", "5,\"say \"\"a\"\",b\",6")
    files.reads("spark")(csv(path))
    for (mode <- Seq("PERMISSIVE", "DROPMALFORMED"); columns <- Seq("a b c", "b", "c"))
      files.reads("miss", "hit")(csv(path, "mode" -> mode).select(columns.split(" ").toSeq.map(col): _*))
    assert(files.reads("any")(csv(path, "mode" -> "FAILFAST").select("a")).head == "a failure")
    val json = files.write("t.json", """{"a": 1, "a": 9, "b": 1}""", """{"a": 9, "b": 2}""")
    def twice = spark.read.schema("a int, b int").json(json)
    assert(files.reads("spark", "miss", "hit")(twice).size == 2)
    assert(files.reads("miss", "hit")(twice.where("a > 5")).size == 1)
  }

  fresh("an error is raised where Spark's reader lets its row through, and only there") { files =>
    val path = files.write("t.csv", "1,7,0", "2,seven,1")
    withConf(spark, "spark.sql.ansi.enabled" -> true) {
      files.reads("spark", "miss", "hit")(csv(path))
      assert(files.reads("miss", "hit")(csv(path).where("int(b) > 0 and c = 0")).size == 1)
      assert(files.reads("any")(csv(path).where("int(b) > 0 and c = 1")).head == "a failure")
      assert(files.reads("any")(csv(path).where("int(b) > 0")).head == "a failure")
    }
    val late = csv(files.write("late.csv", "1,x,2", "oops,y,3"), "mode" -> "FAILFAST")
    for (_ <- 1 to 2) assert(files.on(late.select("*").rdd.take(1)).map(_.getInt(0)).toSeq == Seq(1))
  }

  fresh("a scan that skips row groups reads no more to be kept") { files =>
    table(30000).write.option("parquet.block.size", 20000).parquet(files.path("t"))
    val t = spark.read.parquet(files.path("t"))
    files.reads("spark", "miss", "hit")(t.where("id = 20000"))
    val few = files.entries.map(_.length).sum
    files.reads("miss", "hit")(t.selectExpr("max(hash(*))"))
    files.reads("hit")(t.where("id = 7"))
    assert(files.entries.size == 1 && files.entries.head.length > 3 * few)
  }

  fresh("bucketed catalog tables, nested columns, subqueries and df.cache()") { files =>
    val nested = table(300).selectExpr("id", "part", "named_struct('x', id, 'y', array(label)) as s")
    nested.write.option("path", files.path("t")).bucketBy(2, "id").partitionBy("part").saveAsTable("kept")
    try {
      val join = "select /*+ merge(a) */ a.s.x, b.s.y from kept a join kept b on a.id = b.id"
      files.reads("spark", "miss", "hit")(spark.sql(join))
      files.reads("any", "hit")(
        spark.sql("select count(*) from kept where id > (select avg(id) from kept) and part = 1")
      )
      files.on(Firesteel.warm(spark.table("kept")))
      val expected = of(spark.table("kept"))
      def hits =
        Firesteel.report(spark).files.stream.filter(_.get("name").toString.endsWith(".kept")).findAny.get.get("hits")
      val before = hits
      assert(files.on(of(spark.table("kept").cache())) == expected && hits != before)
    } finally spark.sql("drop table kept")
  }

  fresh("huge values, whose batches do not line up") { files =>
    spark.range(0, 300, 1, 1).selectExpr("id", "repeat(string(id % 10), 130000) as text").write.parquet(files.path("t"))
    val t = spark.read.parquet(files.path("t"))
    withConf(spark, "spark.sql.parquet.columnarReaderBatchSize" -> 50) {
      files.reads("spark", "miss")(t.select("id"))
      files.reads("miss", "hit")(t.selectExpr("id", "hash(text)"))
    }
  }

  fresh("a damaged entry, or one of another version, is a miss") { files =>
    val t = saved(files, "t")
    files.reads("spark", "miss")(t.select("*"))
    val harms = Seq[RandomAccessFile => Unit](
      file => { file.seek(file.length / 4); file.writeLong(0x5555555555555555L) },
      file => { file.seek(file.length - 1); file.write(99) },
      file => file.setLength(file.length / 2),
      file => file.setLength(0)
    )
    for (harm <- harms) {
      val file = new RandomAccessFile(files.entries.head, "rw")
      try harm(file)
      finally file.close()
      files.reads("miss", "hit")(t.select("*"))
      assert(files.entries.size == 1)
    }
    FileUtils.deleteDirectory(files.folder.toFile)
    files.reads("spark", "miss", "hit")(t.select("*"))
  }

  fresh("a limit keeps nothing, and is served what is kept") { files =>
    val t = saved(files, "t")
    files.reads("spark", "spark", "spark")(t.limit(3))
    files.on(Firesteel.warm(t))
    files.reads("hit")(t.limit(3))
  }

  fresh("warm, forget, and what the report shows") { files =>
    val (t, other) = (saved(files, "t"), saved(files, "t2"))
    assert(intercept[IllegalStateException](Firesteel.warm(t)).getMessage.contains(KeptFiles.DirectoryKey))
    files.on(Seq(t, other).foreach(Firesteel.warm(_)))
    files.reads("hit")(t.select("label"))
    def row = Firesteel.report(spark).files.stream.filter(_.get("name") == s"file:${files.path("t")}").findAny.get
    val size = files.entries.head.length
    assert(Seq("hits", "misses", "format").map(row.get).mkString(" ") == "1 1 parquet")
    assert((row.get("bytes").asInstanceOf[Long] - size).abs < 9)
    assert(Firesteel.report(spark).toHtml.contains(files.path("t2")))
    assert(row.get("bytes") == files.on(Firesteel.forget(spark, files.path("t"))))
    assert(files.entries.size == 1 && row.get("bytes") == 0L)
    assert(files.on(Firesteel.forget(spark, files.path("*/*.parquet"))) > 0 && files.entries.isEmpty)
  }

  fresh("tasks prefer the host that holds their split") { files =>
    val t = saved(files, "t")
    def preferred = files.on(withConf(spark, "spark.sql.adaptive.enabled" -> false) {
      val rows =
        t.select("*").queryExecution.executedPlan.collectFirst { case scan: FileCacheScanExec => scan.execute() }
      rows.map(_.dependencies.head.rdd).map(batches => batches.preferredLocations(batches.partitions.head).toList)
    })
    assert(preferred.isEmpty && preferred.contains(Nil))
    files.on(Firesteel.warm(t))
    assert(preferred.contains(List("127.0.0.1")))
  }

  fresh("a folder that others can write is refused, and a failing one is a warning") { files =>
    expectWarnings("other users can write", "is not a folder")
    val t = saved(files, "t")
    Files.setPosixFilePermissions(Files.createDirectory(files.folder), PosixFilePermissions.fromString("rwxrwxrwx"))
    files.reads("spark", "spark")(t.select("*"))
    assert(files.on(intercept[IllegalStateException](Firesteel.warm(t))).getMessage.contains("chmod go-w"))
    assert(files.folder.toFile.list.isEmpty)
    Files.delete(files.folder)
    files.reads("spark")(t.select("*"))
    assert(
      PosixFilePermissions.toString(Files.getPosixFilePermissions(files.folder.resolve("firesteel"))) == "rwx------"
    )
    files.write("cache/firesteel/drafts")
    files.reads("miss", "miss")(t.select("*"))
    assert(files.entries.isEmpty && files.reasons.head.contains("is not a folder"))
  }

  fresh("a file that may no longer be read is not served, and an encrypted one is not kept") { files =>
    def guarded(name: String): DataFrame =
      csv(s"guarded:${files.path(name)}", "fs.guarded.impl" -> classOf[GuardedFiles].getName)
    for (name <- Seq("t.csv", "secret.csv")) files.write(name, "1,x,2")
    files.reads("spark", "miss", "miss")(guarded("secret.csv"))
    assert(files.entries.isEmpty && files.reasons == Seq("it is encrypted"))
    files.reads("spark", "miss", "hit")(guarded("t.csv"))
    files.write("t.csv.denied")
    assert(files.reads("any")(guarded("t.csv")).head == "a failure")
  }

  fresh("an executor sweeps its own folder, with the credentials of a scan") { files =>
    def read(name: String) = csv(s"mockdfs://executors${files.path(name)}", RemoteFiles.settings: _*)
    val (gone, _) = (files.write("gone.csv", "1,x,2"), files.write("stays.csv", "3,y,4"))
    files.on(Seq("gone.csv", "stays.csv").map(read).foreach(Firesteel.warm(_)))
    Files.delete(Paths.get(gone))
    // Under a new name the folder is new to the application, which sweeps it at once.
    val link = Files.createSymbolicLink(files.home.resolve("link"), files.folder)
    withConf(spark, KeptFiles.DirectoryKey -> link)(spark.range(1).collect())
    eventually(assert(files.entries.size == 1))
    files.reads("hit")(read("stays.csv"))
  }

  fresh("a task's own settings decide what it is served") { files =>
    val t = spark.read.schema("d date").option("dateFormat", "dd/MM/yy").csv(files.write("t.csv", "01/02/99"))
    withConf(spark, "spark.sql.legacy.timeParserPolicy" -> "LEGACY") {
      def asRdd = t.select("*").rdd.map(_.toString).collect().toList
      val expected = asRdd
      for (_ <- 1 to 3) assert(files.on(asRdd) == expected)
      assert(files.entries.size == 1)
      assert(files.reads("any", "hit")(t.select("*")) == Seq("(1999-02-01)"))
    }
  }

  fresh("an encrypted Parquet file is not kept") { files =>
    val keys = PlainKeys.settings
    table(50).write.options(keys).parquet(files.path("t"))
    assert(files.reads("spark", "miss", "miss")(spark.read.options(keys).parquet(files.path("t"))).size == 50)
    assert(files.entries.isEmpty && files.reasons == Seq("it is encrypted"))
  }
}

/** Local files, as another file system. It refuses one that has a `.denied` beside it, and calls a secret one encrypted. */
final class GuardedFiles extends RawLocalFileSystem {
  override def getUri: URI = URI.create("guarded:///")

  override def open(path: Path, bufferBytes: Int): FSDataInputStream =
    if (exists(path.suffix(".denied"))) throw new AccessControlException(s"$path") else super.open(path, bufferBytes)

  override def getFileStatus(path: Path): FileStatus = {
    val plain = super.getFileStatus(path)
    val isSecret = path.getName.contains("secret")
    new FileStatus(
      plain.getLen,
      plain.isDirectory,
      1,
      1 << 20,
      plain.getModificationTime,
      0,
      null,
      "",
      "",
      null,
      plain.getPath,
      false,
      isSecret,
      false
    )
  }
}

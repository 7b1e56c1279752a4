package dev.firesteel.sql

import java.io.{IOException, RandomAccessFile}
import java.nio.charset.StandardCharsets.ISO_8859_1
import java.nio.file.{Files, Path, Paths}
import java.util.concurrent.{ConcurrentLinkedQueue, CyclicBarrier}

import scala.concurrent.duration._

import com.codahale.metrics.MetricRegistry
import dev.firesteel.monitor.ui.ReportGauges
import dev.firesteel.plugin.DriverServices
import dev.firesteel.sql.files.Encryption
import dev.firesteel.store.files.{EntryIndex, FolderQuestions, SweepSchedule}
import dev.firesteel.util.BestEffort
import dev.firesteel.{Firesteel, SparkSuite, Warnings}
import org.apache.commons.io.FileUtils
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.security.UserGroupInformation
import org.apache.hadoop.security.alias.CredentialProviderFactory
import org.apache.spark.TaskContext
import org.apache.spark.sql.SparkSession

/** What the file cache must not keep, must erase, and must not show. */
class FileCachePrivacySuite extends SparkSuite {
  import Answers._

  private val EncryptedDisk = "spark.firesteel.files.encryptedDisk"

  private def run(home: Path, settings: (String, String)*)(body: (SparkSession, KeptFiles) => Unit): Unit = {
    val connectors = RemoteFiles.connectors.map { case (key, value) => s"spark.hadoop.$key" -> value }
    val warehouse = "spark.sql.warehouse.dir" -> s"$home/warehouse"
    val spark = start("local[1]", (connectors :+ warehouse) ++ settings: _*)
    try body(spark, new KeptFiles(spark, home))
    finally spark.stop()
  }

  private def newHome = temporaryDirectory().toPath.toRealPath()

  private def csv(spark: SparkSession, path: String, options: (String, String)*) =
    spark.read.schema("a int").options((RemoteFiles.settings ++ options).toMap).csv(path)

  private def held(files: KeptFiles) =
    files.entries.map(EntryIndex.read(_).source.split('/').last.stripSuffix(".csv")).sorted.mkString(" ")

  test("an application erases what is gone, changed, unused or of another format, and keeps what it cannot check") {
    val home = newHome
    def remote(name: String) = s"mockdfs://ann:hunter2@host$home/$name.csv"
    run(home) { (spark, files) =>
      val local = Seq("deleted", "changed", "idle", "older", "same").map(name => files.write(s"$name.csv", "1"))
      for (name <- Seq("far-deleted", "far-same")) files.write(s"$name.csv", "1")
      files.on((local ++ Seq("far-deleted", "far-same").map(remote)).foreach(path => Firesteel.warm(csv(spark, path))))
      assert(held(files) == "changed deleted far-deleted far-same idle older same")
      for (entry <- files.entries) {
        val text = new String(Files.readAllBytes(entry.toPath), ISO_8859_1)
        assert(!text.contains("hunter2") && !text.contains(RemoteFiles.Password))
        entry.setLastModified(System.currentTimeMillis - (if (text.contains("idle.csv")) 169 else 167).hours.toMillis)
        if (text.contains("older.csv")) {
          // This is the mark that ended an entry of the first format.
          val file = new RandomAccessFile(entry, "rw")
          file.seek(file.length - 4)
          file.writeInt(0x46534602)
          file.close()
        }
      }
      for (name <- Seq("deleted", "far-deleted")) Files.delete(home.resolve(s"$name.csv"))
      files.write("changed.csv", "2")
      files.write("cache/firesteel/drafts/of-a-dead-process", "1")
    }
    run(home, KeptFiles.DirectoryKey -> s"$home/cache") { (spark, files) =>
      eventually(assert(held(files) == "far-deleted far-same same"))
      assert(files.folder.resolve("firesteel/drafts").toFile.list.isEmpty)
      // A scan brings the password that the application's own settings lack.
      csv(spark, remote("far-same")).collect()
      eventually(assert(held(files) == "far-same same"))
      assert(files.counts == ((1, 0)))
    }
  }

  test("sweeps start with a folder, a store or a machine, and then repeat") {
    val (all, one) = (new ConcurrentLinkedQueue[AnyRef], new ConcurrentLinkedQueue[AnyRef])
    def stores(sent: ConcurrentLinkedQueue[AnyRef]) =
      sent.toArray.toList.collect { case FolderQuestions.StartSweep(("/ssd", settings)) => settings.keys.toList.sorted }
    val schedule = new SweepSchedule(new Configuration, all.add(_), period = 1.second)
    try {
      for (_ <- 1 to 3) {
        schedule.use("/ssd", Map.empty)
        schedule.read(new org.apache.hadoop.fs.Path("s3a://bucket/t"), Map.empty)
      }
      schedule.greet(one.add(_))
      val both = List("", "s3a://bucket")
      eventually(assert(stores(all).take(4) == List(List(""), List("s3a://bucket"), both, both)))
      assert(stores(one) == List(both))
    } finally schedule.close()
  }

  test("forget takes the name of a table or a view") {
    expectWarnings("had kept nothing of")
    run(newHome) { (spark, files) =>
      spark.sql("create table sales (a int, p int) using parquet partitioned by (p)")
      spark.sql(s"alter table sales add partition (p = 2) location '${files.path("elsewhere")}'")
      spark.sql("insert into sales values (1, 1), (2, 2)")
      spark.sql("create temporary view few as select a from sales where p = 1")
      files.on {
        Firesteel.warm(csv(spark, files.write("other.csv", "1")))
        for (name <- Seq("sales", "default.SALES", "spark_catalog.default.`sales`", "few")) {
          Firesteel.warm(spark.table("sales"))
          assert(files.entries.size == 3 && Firesteel.forget(spark, name) > 0 && held(files) == "other", name)
        }
        assert(Firesteel.forget(spark, "sales") == 0 && Firesteel.forget(spark, files.path("gone")) == 0)
        Firesteel.warm(spark.table("few"))
        spark.sql("drop table sales")
        assert(Firesteel.forget(spark, "sales") > 0 && held(files) == "other")
        assert(intercept[IllegalArgumentException](Firesteel.forget(spark, "sails")).getMessage.contains("sails"))
      }
    }
  }

  test("a task looks at its files in an object store at once, as itself, and is served none that it cannot read") {
    run(newHome) { (spark, files) =>
      for (n <- 1 to 3) files.write(s"t/$n.csv", n.toString)
      val t = csv(spark, s"s3a://b${files.path("t")}")
      files.reads("spark", "miss")(t.select("*"))
      val (together, askers) = (new CyclicBarrier(3), new ConcurrentLinkedQueue[(String, Boolean)])
      try {
        RemoteFiles.onOpen = { () =>
          askers.add(UserGroupInformation.getCurrentUser.getUserName -> (TaskContext.get() != null))
          together.await(30, SECONDS)
        }
        assert(files.on(of(t.select("*"))).size == 3 && files.counts == ((3, 3)))
        assert(askers.toArray.toList == List.fill(3)(spark.sparkContext.sparkUser -> true))
        RemoteFiles.onOpen = () => throw new IOException("Permission denied")
        assert(files.reads("any")(t.select("*")).head == "a failure" && files.counts._1 == 3)
      } finally RemoteFiles.onOpen = (() => ())
    }
  }

  test("what is or may be under a key is kept only on an encrypted disk") {
    val home = newHome
    val vault = "hadoop.security.credential.provider.path" -> s"localjceks://file$home/vault.jceks"
    val conf = new Configuration(false)
    conf.set(vault._1, vault._2)
    val provider = CredentialProviderFactory.getProviders(conf).get(0)
    provider.createCredentialEntry("fs.s3a.bucket.locked.encryption.algorithm", "SSE-C".toCharArray)
    provider.flush()
    def source(files: KeptFiles, store: String, name: String) = store + files.write(s"$name.csv", "1")
    val keyed = Seq("s3a://b" -> "kms", "s3a://b" -> "dsse", "s3a://locked" -> "customer")
    val hidden = Seq("s3a://b" -> "silent", "abfss://box@account" -> "azure", "gs://b" -> "google")
    run(home) { (spark, files) =>
      // Only the operator may say so.
      spark.conf.set(EncryptedDisk, "true")
      for ((store, name) <- keyed ++ hidden) {
        val t = csv(spark, source(files, store, name), vault)
        files.reads("spark", "any", "any")(t.select("*"))
      }
      assert(files.entries.isEmpty && files.reasons.count(_.contains(EncryptedDisk)) == 6)
      assert(files.reasons.count(_.contains("does not show whether")) == 3)
      for (name <- Seq("plain", "managed")) {
        val t = csv(spark, source(files, "s3a://b", name), vault)
        files.reads("spark", "miss", "hit")(t.select("*"))
      }
    }
    run(home, EncryptedDisk -> "true") { (spark, files) =>
      for ((store, name) <- keyed ++ hidden) {
        val t = csv(spark, source(files, store, name), vault)
        files.reads("any", "any", "hit")(t.select("*"))
      }
      val unknown = csv(spark, source(files, "opaque://b", "opaque"))
      files.reads("spark", "miss", "miss")(unknown.select("*"))
      assert(files.reasons == Seq("its store does not show every change of a file"))

      spark
        .range(0, 5, 1, 1)
        .selectExpr("id", "'a' as label")
        .write
        .options(PlainKeys.settings)
        .parquet(files.path("p"))
      val columns = spark.read.options(PlainKeys.settings).parquet(files.path("p"))
      files.reads("spark", "miss", "hit")(columns.select("*"))
      PlainKeys.revoked = Set("two")
      try assert(files.reads("any")(columns.select("*")).head == "a failure")
      finally PlainKeys.revoked = Set.empty
    }
    val mounts = Seq("ext4", "fuse", "fuse.gcsfuse", "fuseblk", "fuse.fuse-overlayfs", "ecryptfs")
    assert(mounts.filter(Encryption.isHiddenByMount) == Seq("fuse", "fuse.gcsfuse", "ecryptfs"))
  }

  test("what Spark redacts is in no report, gauge or log") {
    val home = newHome
    val settings = Seq(
      "spark.redaction.string.regex" -> "(?<=/keys/)\\w+",
      "spark.firesteel.report.dir" -> s"$home/reports",
      "spark.firesteel.findings.minTime" -> "0"
    )
    def assertHidden(text: String) = assert(text.contains("redacted") && !text.contains("zq"), text)
    run(home, settings: _*) { (spark, files) =>
      val other = spark.newSession()
      val paths = Seq("keys/zqapplication", "token-zqsession", "token-zqreleased").map(files.write(_, "1"))
      for (path <- paths; _ <- 1 to 3) csv(other, path).collect()
      withConf(other, KeptFiles.DirectoryKey -> files.folder)(paths.foreach(path => Firesteel.warm(csv(other, path))))
      val caches = paths.map(csv(other, _).cache())
      caches.foreach(_.count())
      caches.last.unpersist(blocking = true)
      val lines = spark.sparkContext.textFile(paths(1)).cache()
      lines.count()
      files.write("token-zqsession", "22")
      // It comes late, and in a session other than the one that asks for the report.
      other.conf.set("spark.sql.redaction.string.regex", "token-\\w+")

      val report = Firesteel.report(spark.sparkContext, checkSources = true)
      assert(report.files.size == 3 && report.caches.size == 3)
      assert(Seq("stale", "should_keep_files").forall(report.toJson.contains))
      Seq(report.toJson, report.toHtml, report.toString).foreach(assertHidden)
      val (services, gauges) = (DriverServices.of(spark.sparkContext), new MetricRegistry)
      new ReportGauges(services.ledger, services.reports, gauges).publish()
      services.report()
      assertHidden(gauges.getNames.toString)
      BestEffort("read a path that is to be hidden")(Files.size(Paths.get(paths(1) + "x")))
      assertHidden(Warnings.take().mkString)
      assert(lines.getStorageLevel.isValid)
    }
    val saved = home.resolve("reports").toFile.listFiles
    assert(saved.length == 2)
    saved.foreach(file => assertHidden(FileUtils.readFileToString(file, "UTF-8")))
  }
}

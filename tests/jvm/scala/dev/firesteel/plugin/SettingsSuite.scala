package dev.firesteel.plugin

import dev.firesteel.conf.{Compression, Settings, StockRules}
import org.apache.spark.{SPARK_VERSION, SparkConf}
import org.scalatest.funsuite.AnyFunSuite

class SettingsSuite extends AnyFunSuite {
  private def conf(master: String, settings: (String, String)*) =
    settings.foldLeft(new SparkConf(false).setMaster(master)) { case (conf, (key, value)) =>
      conf.set("spark." + key, value)
    }

  private def host(mebibytes: Long, processors: Int = 8) = new Host {
    override def memoryBytes = mebibytes << 20
    override def cores = processors
    override def gpus = Left("none")
  }

  private def plan(master: String, settings: (String, String)*) = PoolPlan(conf(master, settings: _*), host(1 << 20))
  private def poolMiB(master: String, settings: (String, String)*) = plan(master, settings: _*).bytes >> 20

  test("containers with no pool are told settings that give them one") {
    val unsized = conf("k8s://cluster", "executor.memory" -> "4g")
    val fix = plan("k8s://cluster", "executor.memory" -> "4g").lackIn(unsized).get.fix
    val settings =
      "--conf spark\\.([\\w.]+)=(\\w+)".r.findAllMatchIn(fix).map(found => found.group(1) -> found.group(2)).toList
    assert(plan("k8s://cluster", settings :+ ("executor.memory" -> "4g"): _*).bytes > (2L << 30))
    assert(plan("k8s://cluster", "firesteel.memory" -> "0").lackIn(unsized).isEmpty)
  }

  test("sizes are spelled as in Spark") {
    for (size <- Seq("2g", "2G", "2gb", " 2048m ", "2048", "2097152k"))
      assert(poolMiB("local", "firesteel.memory" -> size) == 2048)
    assert(Settings.CompressionMode(conf("local", "firesteel.compression" -> " ZSTD")) == Compression.Zstd)
  }

  test("a bad value names its key and what is expected") {
    for (
      (key, value) <- Seq(
        "memory" -> "lots",
        "memory" -> "-1g",
        "memory" -> "1.5g",
        "memory" -> "",
        "compression" -> "gzip",
        "idleTimeout" -> "-5m",
        "idleTimeout" -> "-5",
        "findings.minTime" -> "-1s"
      )
    ) {
      val message =
        intercept[IllegalArgumentException](Settings.validate(conf("local", s"firesteel.$key" -> value))).getMessage
      assert(message.contains(s"spark.firesteel.$key must be") && message.contains(s"'$value'"))
    }
  }

  test("quotes around a value are not part of it") {
    def folder(text: String) = Settings.FilesDirectory(conf("local", "firesteel.files.dir" -> text))
    for (text <- Seq("/ssd/it's", "'/ssd/it's'", " \"/ssd/it's\" ")) assert(folder(text).contains("/ssd/it's"))
    assert(folder("''").isEmpty && poolMiB("local", "firesteel.memory" -> "'2g'") == 2048)
    for (text <- Seq("'/ssd", "\u201c/ssd\u201d", "$HOME/cache"))
      assert(intercept[IllegalArgumentException](folder(text)).getMessage.contains("stray quote"))
  }

  test("a default pool fits beside the heap, in local mode") {
    val (heap, usual) = (Runtime.getRuntime.maxMemory >> 20, poolMiB("local"))
    def within(limit: Long, settings: (String, String)*) =
      PoolPlan(conf("local", settings: _*), host(limit)).bytes >> 20
    for (limit <- Seq(heap / 2, heap, heap + 384, heap * 7 / 5)) assert(within(limit) == 0)
    assert(within(heap * 7 / 5 + usual * 3 / 4) > usual / 2 && within(heap * 7 / 5 + usual * 3 / 4) <= usual * 3 / 4)
    assert(within(heap * 3) == usual && within(heap, "firesteel.memory" -> "1g") == 1024)
  }

  test("a default pool fits beside the heaps of all the executors of a worker") {
    def within(limit: Long, settings: (String, String)*) = {
      val prepared = conf("spark://master:7077", ("executor.memory" -> "10540m") +: settings: _*)
      DriverSetup.prepare(prepared)
      PoolPlan.onExecutor(prepared, host(limit)).map(_.bytes >> 20)
    }
    assert(within(64 << 10).isEmpty && within(12 << 10).contains(0L) && within(20 << 10).contains(4700L))
    assert(within(64 << 10, "executor.cores" -> "2").contains(0L))
    assert(
      within(12 << 10, "firesteel.memory" -> "6g").isEmpty && within(12 << 10, "memory.offHeap.size" -> "1g").isEmpty
    )
  }

  test("the settings show which serializer the application had, also on its executors") {
    val ours = "serializer" -> "dev.firesteel.FiresteelSerializer"
    val (kryo, java) = ("org.apache.spark.serializer.KryoSerializer", "org.apache.spark.serializer.JavaSerializer")
    val plugin = "plugins" -> "dev.firesteel.FiresteelPlugin"
    val expected = Seq(
      Seq(ours) -> StockRules.Unknown,
      Seq(ours, plugin) -> StockRules.Unknown,
      Seq(ours, "kryoserializer.buffer.max" -> "1g") -> StockRules.Kryo,
      Seq(plugin, "kryo.unsafe" -> "true") -> StockRules.Kryo,
      Seq(plugin, "serializer" -> kryo) -> StockRules.Kryo,
      Seq(plugin) -> StockRules.Java,
      Seq(plugin, "serializer" -> java, "kryo.unsafe" -> "true") -> StockRules.Java
    )
    for ((settings, rules) <- expected) {
      val live = conf("local", settings: _*)
      val before = StockRules(live)
      DriverSetup.prepare(live)
      assert(before == rules && StockRules(live) == rules, settings)
    }
  }

  test("a size keeps its unit, and one that was meant as bytes is refused") {
    assert(plan("local", "firesteel.memory" -> "512k").toString.contains("pool of 512 KiB"))
    assert(poolMiB("local", "firesteel.memory" -> "4294967296b") == 4096)
    assert(Settings.Quotas(conf("local", "firesteel.quotas" -> "a=1536k")) == Map("a" -> (1536L << 10)))
    for ((key, prefix) <- Seq("memory" -> "", "disk.budget" -> "", "dgx.gpuMemory" -> "", "quotas" -> "a=")) {
      val bytes = conf("local", s"firesteel.$key" -> s"${prefix}4294967296")
      assert(
        intercept[IllegalArgumentException](Settings.validate(bytes)).getMessage.contains("A bare number is in MiB")
      )
    }
  }

  test("an unknown key names the nearest") {
    val warnings = Settings.unknownKeys(conf("local", "firesteel.compresion" -> "none", "firesteel.memory" -> "1g"))
    assert(
      warnings == Seq(
        "Unknown setting spark.firesteel.compresion is ignored. Did you mean spark.firesteel.compression?"
      )
    )
  }

  test("a key that an earlier release had only warns, whatever its value") {
    for (key <- Seq("writeThrough", "fusedWriter", "disk.checkOnce", "findings.repeats")) {
      val old = conf("local", s"firesteel.$key" -> "nonsense")
      Settings.validate(old)
      assert(Settings.unknownKeys(old).exists(_.startsWith(s"Unknown setting spark.firesteel.$key is ignored")))
    }
  }

  test("the overhead is the one that the cluster manager gives") {
    def advice(master: String, settings: (String, String)*) =
      intercept[IllegalArgumentException](poolMiB(master, ("executor.memory" -> "10g") +: settings: _*)).getMessage
    val k8s = "k8s://https://cluster"
    assert(
      advice("yarn", "memory.offHeap.size" -> "2g").matches("spark.memory.offHeap.size asks for 2048 MiB.*=3072m.")
    )
    for (python <- Seq("kubernetes.resource.type" -> "python", "kubernetes.memoryOverheadFactor" -> "0.4")) {
      assert(poolMiB(k8s, python, "executor.memory" -> "10g", "firesteel.memory" -> "2g") == 2048)
      assert(advice(k8s, python, "firesteel.memory" -> "4g").endsWith("=8192m."))
      assert(advice("yarn", python, "firesteel.memory" -> "4g").endsWith("=5120m."))
    }
    val least = if (SPARK_VERSION.startsWith("3.")) 1024 else 2048
    val raised = advice("yarn", "executor.minMemoryOverhead" -> "2g", "firesteel.memory" -> "4g")
    assert(raised.contains(s"have only $least MiB") && raised.endsWith(s"=${4096 + least}m."))
  }

  test("other libraries find a serializer's name that they accept") {
    def name(settings: (String, String)*) = {
      val prepared = conf("local", ("serializer" -> "dev.firesteel.FiresteelSerializer") +: settings: _*)
      DriverSetup.prepare(prepared)
      prepared.get("spark.serializer").stripPrefix("org.apache.spark.serializer.")
    }
    val rapids = "plugins" -> "com.nvidia.spark.SQLPlugin"
    assert(name() == "KryoSerializer" && name(rapids) == "JavaSerializer")
    assert(name(rapids, "kryo.registrator" -> "com.nvidia.spark.rapids.GpuKryoRegistrator") == "KryoSerializer")
  }

  test("the pool follows the cluster manager and the settings") {
    assert(poolMiB("spark://master:7077", "executor.memory" -> "1300m") == 600)
    assert(
      poolMiB(
        "yarn",
        "memory.offHeap.enabled" -> "true",
        "memory.offHeap.size" -> "3g",
        "firesteel.memory" -> "1g"
      ) == 3072
    )
    assert(poolMiB("yarn", "firesteel.memory" -> "2g", "executor.memoryOverhead" -> "3g") == 2048)
    for (master <- Seq("yarn", "k8s://https://cluster")) {
      assert(plan(master).toString.contains("Set spark.firesteel.memory") && poolMiB(master) == 0)
      val refusal =
        intercept[IllegalArgumentException](poolMiB(master, "firesteel.memory" -> "2g", "executor.memory" -> "10g"))
      assert(refusal.getMessage.contains("spark.executor.memoryOverhead=3072m"))
    }
  }
}

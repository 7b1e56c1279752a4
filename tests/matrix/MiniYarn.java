import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.MiniYARNCluster;

/** Runs YARN until it is killed, and writes its yarn-site.xml into the directory given. */
public final class MiniYarn {
  public static void main(String[] args) throws Exception {
    // Or YARN's own threads would keep the JVM up after a failed start.
    Thread.currentThread()
        .setUncaughtExceptionHandler(
            (thread, failure) -> {
              failure.printStackTrace();
              System.exit(1);
            });
    YarnConfiguration conf = new YarnConfiguration();
    conf.set(YarnConfiguration.RM_BIND_HOST, "127.0.0.1");
    conf.set(YarnConfiguration.NM_BIND_HOST, "127.0.0.1");
    conf.setInt(YarnConfiguration.RM_SCHEDULER_MINIMUM_ALLOCATION_MB, 8);
    conf.setInt(YarnConfiguration.YARN_MINICLUSTER_NM_PMEM_MB, 8192);
    conf.setBoolean(YarnConfiguration.NM_DISK_HEALTH_CHECK_ENABLE, false);

    // So a container that passes its memory is killed, as on a real cluster.
    conf.setBoolean(YarnConfiguration.YARN_MINICLUSTER_CONTROL_RESOURCE_MONITORING, true);
    conf.setBoolean(YarnConfiguration.NM_PMEM_CHECK_ENABLED, true);
    conf.setBoolean(YarnConfiguration.NM_VMEM_CHECK_ENABLED, false);
    conf.setInt(YarnConfiguration.NM_CONTAINER_MON_INTERVAL_MS, 500);

    String queues = "yarn.scheduler.capacity.";
    conf.set(queues + "root.queues", "default");
    conf.set(queues + "root.default.capacity", "100");
    conf.set(queues + "maximum-am-resource-percent", "1");

    MiniYARNCluster cluster = new MiniYARNCluster("firesteel", 1, 1, 1);
    cluster.init(conf);
    cluster.start();
    cluster.waitForNodeManagersToConnect(60_000);
    try (OutputStream site = Files.newOutputStream(Path.of(args[0], "yarn-site.xml"))) {
      cluster.getConfig().writeXml(site);
    }
    System.out.println("YARN is up");
    Thread.currentThread().join();
  }
}

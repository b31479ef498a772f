import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.commons.io.FileUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.server.datanode.DataNode;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;

/** Runs the NameNodes "first" and "second" and a DataNode in the folder args[0], and then creates the file "ready" there. */
public class NameService {
  static Configuration of(String id) {
    Configuration conf = new HdfsConfiguration();
    conf.set("dfs.nameservice.id", "ha");
    conf.set("dfs.ha.namenode.id", id);
    return conf;
  }

  public static void main(String[] args) throws Exception {
    DefaultMetricsSystem.setMiniClusterMode(true);
    NameNode.format(of("first"));
    FileUtils.copyDirectory(Path.of(args[0], "first").toFile(), Path.of(args[0], "second").toFile());
    NameNode first = NameNode.createNameNode(new String[0], of("first"));
    NameNode second = NameNode.createNameNode(new String[0], of("second"));
    DataNode.createDataNode(new String[0], new HdfsConfiguration());
    while (first.getNamesystem().getCapacityRemaining() == 0 || second.getNamesystem().getCapacityRemaining() == 0) {
      Thread.sleep(50);
    }
    Files.createFile(Path.of(args[0], "ready"));
    first.join();
  }
}

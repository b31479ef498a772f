import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.server.datanode.DataNode;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;

/** Runs a fresh NameNode and one DataNode, and creates the file args[0] once they can store blocks. */
public class OneNodeHDFS {
  public static void main(String[] args) throws Exception {
    DefaultMetricsSystem.setMiniClusterMode(true);
    Configuration conf = new HdfsConfiguration();
    NameNode.format(conf);
    NameNode nameNode = NameNode.createNameNode(new String[0], conf);
    DataNode dataNode = DataNode.createDataNode(new String[0], conf);
    while (!dataNode.isDatanodeFullyStarted() || nameNode.isInSafeMode() || nameNode.getNamesystem().getCapacityRemaining() == 0) {
      Thread.sleep(50);
    }
    Files.createFile(Path.of(args[0]));
    nameNode.join();
  }
}

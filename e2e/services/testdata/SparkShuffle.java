import java.io.File;
import java.nio.ByteBuffer;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.server.api.*;
import org.apache.spark.network.TransportContext;
import org.apache.spark.network.shuffle.ExternalBlockHandler;
import org.apache.spark.network.util.MapConfigProvider;
import org.apache.spark.network.util.TransportConf;

/** Spark's real block server, which remembers executors in the recovery folder, as an auxiliary service. */
public class SparkShuffle extends AuxiliaryService {
  private ExternalBlockHandler blocks;

  public SparkShuffle() { super("spark_shuffle"); }

  @Override protected void serviceInit(Configuration conf) throws Exception {
    TransportConf transport = new TransportConf("shuffle", new MapConfigProvider(conf.getValByRegex("^spark\\.")));
    blocks = new ExternalBlockHandler(transport, new File(getRecoveryPath().toString(), "executors.rdb"));
    new TransportContext(transport, blocks, true).createServer("127.0.0.1", conf.getInt("spark.shuffle.service.port", 7337), List.of());
  }

  @Override public ByteBuffer getMetaData() { return ByteBuffer.allocate(0); }

  @Override public void initializeApplication(ApplicationInitializationContext c) {}

  @Override public void stopApplication(ApplicationTerminationContext c) { blocks.applicationRemoved(c.getApplicationId().toString(), false); }
}

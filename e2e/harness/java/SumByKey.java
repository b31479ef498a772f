import java.nio.file.Files;
import java.nio.file.Path;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.LongStream;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerExecutorAdded;
import org.apache.spark.scheduler.SparkListenerExecutorRemoved;
import scala.Tuple2;

/** A Spark job with a shuffle. It talks to its test through files in the folder args[0]. */
public class SumByKey {
  static final AtomicInteger added = new AtomicInteger(), lost = new AtomicInteger();

  public static class Executors extends SparkListener {
    @Override public void onExecutorAdded(SparkListenerExecutorAdded e) { added.incrementAndGet(); }
    @Override public void onExecutorRemoved(SparkListenerExecutorRemoved e) { lost.incrementAndGet(); }
  }

  public static void main(String[] args) throws Exception {
    Path dir = Path.of(args[0]);
    SparkConf conf = new SparkConf().setAppName("SumByKey").set("spark.extraListeners", Executors.class.getName());
    try (JavaSparkContext spark = new JavaSparkContext(conf)) {
      Files.writeString(dir.resolve("id"), spark.sc().applicationId());
      JavaPairRDD<Long, Long> sums = spark.parallelize(LongStream.range(0, 30000).boxed().toList(), 4)
          .mapToPair(n -> new Tuple2<>(n % 3, n))
          .reduceByKey(Long::sum, 2);
      if (args[1].equals("pause")) {
        sums.count(); // Leaves the map output with the executors.
        pause(spark, dir);
      }
      String result = "sums=" + new TreeMap<>(sums.collectAsMap())
          + " attempt=" + spark.sc().applicationAttemptId().getOrElse(() -> "1") + " lost=" + lost;
      System.out.println(result);
      Files.writeString(dir.resolve("result"), result);
    }
  }

  static void pause(JavaSparkContext spark, Path dir) throws Exception {
    Files.createFile(dir.resolve("paused"));
    while (!Files.exists(dir.resolve("resume"))) {
      if (Files.deleteIfExists(dir.resolve("grow"))) {
        int before = added.get();
        spark.sc().requestTotalExecutors(before + 1, 0, new scala.collection.immutable.HashMap<>());
        while (added.get() == before) {
          Thread.sleep(50);
        }
        Files.createFile(dir.resolve("grown"));
      }
      Thread.sleep(50);
    }
  }
}

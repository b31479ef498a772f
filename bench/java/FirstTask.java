import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;

/** A Spark job of one task. It prints when that ran, in Unix milliseconds. */
public class FirstTask {
  public static void main(String[] args) {
    try (JavaSparkContext spark = new JavaSparkContext(new SparkConf().setAppName("FirstTask"))) {
      System.out.println(spark.parallelize(List.of(0), 1).map(n -> System.currentTimeMillis()).first());
    }
  }
}

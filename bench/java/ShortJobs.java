import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.map.TokenCounterMapper;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.IntSumReducer;

/** Runs word counts, some at a time: ShortJobs INPUT OUTPUT COUNT AT-ONCE. It prints the ms of each, and then of all. */
public class ShortJobs {
  public static void main(String[] args) throws Exception {
    ExecutorService pool = Executors.newFixedThreadPool(Integer.parseInt(args[3]), work -> {
      Thread thread = new Thread(work);
      thread.setDaemon(true);
      return thread;
    });
    long start = System.currentTimeMillis();
    List<Future<Long>> jobs = new ArrayList<>();
    for (int i = 0; i < Integer.parseInt(args[2]); i++) {
      Path output = new Path(args[1] + i);
      jobs.add(pool.submit(() -> count(new Path(args[0]), output)));
    }
    for (Future<Long> job : jobs) {
      System.out.println(job.get());
    }
    System.out.println(System.currentTimeMillis() - start);
  }

  static long count(Path input, Path output) throws Exception {
    long start = System.currentTimeMillis();
    Job job = Job.getInstance();
    job.setMapperClass(TokenCounterMapper.class);
    job.setReducerClass(IntSumReducer.class);
    job.setOutputKeyClass(Text.class);
    job.setOutputValueClass(IntWritable.class);
    FileInputFormat.addInputPath(job, input);
    FileOutputFormat.setOutputPath(job, output);
    if (!job.waitForCompletion(false)) {
      throw new IllegalStateException(job.getStatus().getFailureInfo());
    }
    return System.currentTimeMillis() - start;
  }
}

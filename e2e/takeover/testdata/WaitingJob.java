import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.JobCounter;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.yarn.server.api.ApplicationInitializationContext;
import org.apache.hadoop.yarn.server.api.ApplicationTerminationContext;
import org.apache.hadoop.yarn.server.api.AuxiliaryService;

/** Copies DIR/in to DIR/out. Its map adds a file to DIR/started, and then waits for DIR/resume. */
public class WaitingJob {
  public static class Copy extends Mapper<LongWritable, Text, LongWritable, Text> {
    @Override
    protected void setup(Context context) throws IOException, InterruptedException {
      File dir = new File(context.getConfiguration().get("waiting.dir"));
      new File(dir, "started").mkdirs();
      new File(dir, "started/" + System.getenv("CONTAINER_ID")).createNewFile();
      while (!new File(dir, "resume").exists()) {
        context.progress();
        Thread.sleep(100);
      }
    }
  }

  /** Stands in for the shuffle service, which every task needs and which listens beyond loopback. */
  public static class NoShuffle extends AuxiliaryService {
    public NoShuffle() {
      super("mapreduce_shuffle");
    }

    public void initializeApplication(ApplicationInitializationContext context) {}

    public void stopApplication(ApplicationTerminationContext context) {}

    public ByteBuffer getMetaData() {
      return ByteBuffer.allocate(4).putInt(0, 1);
    }
  }

  public static void main(String[] args) throws Exception {
    Configuration conf = new Configuration();
    conf.set("waiting.dir", args[0]);
    conf.set("yarn.app.mapreduce.am.staging-dir", args[0] + "/staging"); // one that exists must be owned by the Kerberos user
    Job job = Job.getInstance(conf, "waiting");
    job.setJarByClass(WaitingJob.class);
    job.setMapperClass(Copy.class);
    job.setNumReduceTasks(0);
    FileInputFormat.addInputPath(job, new Path(args[0], "in"));
    FileOutputFormat.setOutputPath(job, new Path(args[0], "out"));
    job.submit();
    // The client asks the ApplicationMaster itself, with a token that the ResourceManager signs.
    while (!new File(args[0], "ask").exists()) {
      Thread.sleep(100);
    }
    // Until the ApplicationMaster has registered with the new leader, the client makes up empty counters.
    long maps;
    while ((maps = job.getCounters().findCounter(JobCounter.TOTAL_LAUNCHED_MAPS).getValue()) == 0) {
      Thread.sleep(100);
    }
    System.out.println("maps=" + maps);
  }
}

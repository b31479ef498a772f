import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.streaming.api.checkpoint.ListCheckpointed;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.SinkFunction;
import org.apache.flink.streaming.api.functions.source.SourceFunction;

/** A Flink job that sums 1, 2, 3... in checkpointed state. It talks to its test through files in the folder args[0]. */
public class CountUp {
  static class Numbers implements SourceFunction<Long>, ListCheckpointed<Long> {
    final String dir;
    long last;

    Numbers(String dir) { this.dir = dir; }

    @Override public void run(SourceContext<Long> out) throws Exception {
      Files.writeString(Path.of(dir, "started-" + System.getenv("CONTAINER_ID")), ProcessHandle.current().pid() + " " + last);
      for (; !Files.exists(Path.of(dir, "finish")); Thread.sleep(20)) {
        synchronized (out.getCheckpointLock()) {
          out.collect(++last);
        }
      }
    }

    @Override public void cancel() {}
    @Override public List<Long> snapshotState(long id, long time) { return List.of(last); }
    @Override public void restoreState(List<Long> state) { last = state.get(0); }
  }

  static class Sum implements SinkFunction<Long>, ListCheckpointed<Long> {
    final String dir;
    long count, sum;

    Sum(String dir) { this.dir = dir; }

    @Override public void invoke(Long n, Context context) { count++; sum += n; }
    @Override public void finish() throws Exception { Files.writeString(Path.of(dir, "result"), count + " " + sum); }
    @Override public List<Long> snapshotState(long id, long time) { return List.of(count, sum); }
    @Override public void restoreState(List<Long> state) { count = state.get(0); sum = state.get(1); }
  }

  public static void main(String[] args) throws Exception {
    StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment().enableCheckpointing(500);
    env.addSource(new Numbers(args[0])).addSink(new Sum(args[0]));
    env.execute("CountUp");
  }
}

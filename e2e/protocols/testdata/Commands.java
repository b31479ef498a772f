import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.Socket;
import java.io.PrintStream;
import java.util.Arrays;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;
import org.apache.hadoop.yarn.client.cli.*;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/** Runs many `yarn` commands in one JVM. Each comes as a line on a loopback socket, and its answer ends with "exit N". */
public class Commands {
  public static void main(String[] port) throws Exception {
    try (Socket test = new Socket(InetAddress.getLoopbackAddress(), Integer.parseInt(port[0]))) {
      PrintStream out = new PrintStream(test.getOutputStream(), true);
      System.setOut(out);
      System.setErr(out);
      BufferedReader in = new BufferedReader(new InputStreamReader(test.getInputStream()));
      for (String line; (line = in.readLine()) != null; ) {
        int status;
        try {
          status = run(line.split(" "), out);
        } catch (Exception e) {
          out.println(e);
          status = -1;
        }
        out.println("\nexit " + status);
      }
    }
    System.exit(0);
  }

  static int run(String[] words, PrintStream out) throws Exception {
    String[] args = Arrays.copyOfRange(words, 1, words.length);
    Tool tool;
    switch (words[0]) {
      case "rmadmin": tool = new RMAdminCLI(); break;
      case "cluster": tool = new ClusterCLI(); break;
      case "queue": tool = new QueueCLI(); break;
      case "node": tool = new NodeCLI(); break;
      default: tool = new ApplicationCLI(); args = words;
    }
    if (tool instanceof YarnCLI) {
      ((YarnCLI) tool).setSysOutPrintStream(out);
      ((YarnCLI) tool).setSysErrPrintStream(out);
    }
    return ToolRunner.run(new YarnConfiguration(), tool, args);
  }
}

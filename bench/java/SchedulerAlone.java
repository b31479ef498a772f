import java.nio.file.*;
import java.security.PrivilegedExceptionAction;
import java.util.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.protocolrecords.*;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.api.ContainerType;
import org.apache.hadoop.yarn.server.api.protocolrecords.RegisterNodeManagerRequest;
import org.apache.hadoop.yarn.server.resourcemanager.RMSecretManagerService;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptState;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.event.RMAppAttemptRegistrationEvent;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNode;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ContainerUpdates;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.NodeUpdateSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.security.*;

/**
 * Plays the benchmark's busy cluster straight to Hadoop's CapacityScheduler, with no RPC
 * and no tokens, and prints the containers placed a second in each window. The workload
 * comes on stdin (see scheduler.go), and the policy file args[0] replaces args[1] once the
 * nodes are there.
 */
public class SchedulerAlone {
  record Master(ApplicationAttemptId attempt, Resource size, ArrayDeque<ContainerId> held) {}

  static final List<Master> masters = new ArrayList<>();
  static CapacityScheduler scheduler;
  static List<RMNode> nodes;
  static int perApp, turns, beats;

  public static void main(String[] args) throws Exception {
    Scanner in = new Scanner(System.in);
    ResourceManager rm = new WithoutTokens();
    rm.init(new YarnConfiguration());
    rm.start();
    scheduler = (CapacityScheduler) rm.getResourceScheduler();
    addNodes(rm, in.nextInt(), Resource.newInstance(in.nextInt(), in.nextInt()));
    Files.move(Path.of(args[0]), Path.of(args[1]), StandardCopyOption.REPLACE_EXISTING);
    rm.getRMContext().getRMAdminService().refreshQueues();
    perApp = in.nextInt();
    int warmUp = in.nextInt(), window = in.nextInt(), windows = in.nextInt();
    while (in.hasNext()) {
      masters.add(new Master(submit(rm, in.next(), in.next()), Resource.newInstance(in.nextInt(), in.nextInt()), new ArrayDeque<>()));
    }
    for (Master m : masters) {
      register(rm, m.attempt);
    }
    for (Master m : masters) {
      ask(m, perApp, List.of());
    }
    rate(warmUp);
    for (int i = 0; i < windows; i++) {
      System.out.println(rate(window));
    }
    Runtime.getRuntime().halt(0);
  }

  static void addNodes(ResourceManager rm, int count, Resource size) throws Exception {
    for (int i = 0; i < count; i++) {
      NodeId id = NodeId.newInstance("127.1." + i / 250 + "." + (i % 250 + 1), 1);
      rm.getResourceTrackerService().registerNodeManager(RegisterNodeManagerRequest.newInstance(id, 1, size, "3.4.2", List.of(), List.of()));
    }
    nodes = new ArrayList<>(rm.getRMContext().getRMNodes().values());
    while (scheduler.getNumClusterNodes() < count) {
      Thread.sleep(10);
    }
  }

  static ApplicationAttemptId submit(ResourceManager rm, String user, String queue) throws Exception {
    ApplicationId id = rm.getClientRMService().getNewApplication(GetNewApplicationRequest.newInstance()).getApplicationId();
    ContainerLaunchContext launch = ContainerLaunchContext.newInstance(null, null, null, null, null, null);
    var context = ApplicationSubmissionContext.newInstance(id, "bench", queue, Priority.newInstance(0), launch, true, true, 1, null);
    UserGroupInformation.createUserForTesting(user, new String[0]).doAs(
        (PrivilegedExceptionAction<?>) () -> rm.getClientRMService().submitApplication(SubmitApplicationRequest.newInstance(context)));
    return ApplicationAttemptId.newInstance(id, 1);
  }

  static void register(ResourceManager rm, ApplicationAttemptId id) throws Exception {
    RMApp app = rm.getRMContext().getRMApps().get(id.getApplicationId());
    while (app.getCurrentAppAttempt() == null || app.getCurrentAppAttempt().getAppAttemptState() != RMAppAttemptState.LAUNCHED) {
      Thread.sleep(1);
    }
    app.getCurrentAppAttempt().handle(new RMAppAttemptRegistrationEvent(id, "", -1, ""));
  }

  static double rate(int millis) {
    long start = System.nanoTime(), before = placed();
    while (System.nanoTime() - start < millis * 1_000_000L) {
      turn(masters.get(turns++ % masters.size()));
    }
    return (placed() - before) * 1e9 / (System.nanoTime() - start);
  }

  static void turn(Master m) {
    allocate(m, List.of(), List.of());
    if (m.held.size() >= perApp) {
      List<ContainerId> older = new ArrayList<>();
      while (m.held.size() > perApp / 2) {
        older.add(m.held.remove());
      }
      ask(m, perApp / 2, older);
    }
  }

  /** Asks, and then offers nodes for as long as that is of use. */
  static void ask(Master m, int count, List<ContainerId> releases) {
    allocate(m, List.of(ResourceRequest.newInstance(Priority.newInstance(0), ResourceRequest.ANY, m.size, count)), releases);
    for (int inVain = 0; inVain < nodes.size() && scheduler.getRootQueueMetrics().getPendingContainers() > 0; ) {
      long before = placed();
      scheduler.handle(new NodeUpdateSchedulerEvent(nodes.get(beats++ % nodes.size())));
      inVain = placed() == before ? inVain + 1 : 0;
    }
    // An ask that a limit holds up slows every later decision, which would understate Hadoop.
    if (scheduler.getRootQueueMetrics().getPendingContainers() > 0) {
      System.err.println(m.attempt + " was offered every node in vain, so the workload is not the one that heddle ran");
      Runtime.getRuntime().halt(1);
    }
  }

  static void allocate(Master m, List<ResourceRequest> asks, List<ContainerId> releases) {
    for (Container c : scheduler.allocate(m.attempt, asks, null, releases, null, null, new ContainerUpdates()).getContainers()) {
      m.held.add(c.getId());
    }
  }

  static long placed() {
    return scheduler.getRootQueueMetrics().getAggregateAllocatedContainers();
  }

  /** Hadoop's scheduler signs tokens as it hands containers over, and heddle's does not. */
  static class WithoutTokens extends ResourceManager {
    static final Token TOKEN = Token.newInstance(new byte[0], "", new byte[0], "");

    @Override protected RMSecretManagerService createRMSecretManagerService() {
      return new RMSecretManagerService(getConfig(), rmContext) {
        @Override protected NMTokenSecretManagerInRM createNMTokenSecretManager(Configuration conf) {
          return new NMTokenSecretManagerInRM(conf) {
            @Override public NMToken createAndGetNMToken(String user, ApplicationAttemptId attempt, Container container) {
              return null;
            }
          };
        }

        @Override protected RMContainerTokenSecretManager createContainerTokenSecretManager(Configuration conf) {
          return new RMContainerTokenSecretManager(conf) {
            @Override public Token createContainerToken(ContainerId id, int version, NodeId node, String user, Resource size,
                Priority priority, long created, LogAggregationContext logs, String partition, ContainerType type,
                ExecutionType execution, long requestId, Set<String> tags) {
              return TOKEN;
            }
          };
        }
      };
    }
  }
}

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
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.event.RMAppAttemptUnregistrationEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ContainerUpdates;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.NodeUpdateSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.security.*;
import org.apache.hadoop.yarn.util.resource.Resources;

/**
 * Plays the benchmark's workloads straight to Hadoop's CapacityScheduler, with no RPC and
 * no tokens. Commands come on stdin, one to a line; "-" is the default partition.
 *
 * <pre>
 * node HOST PARTITION SIZE     a size is memory, vcores and GPUs
 * policy FROM TO               moves a policy file, and refreshes the queues
 * app USER QUEUE PARTITION SIZE WANTED TASKS HOSTS HOST...
 * busy MILLIS                  plays that workload, and prints containers a second
 * contended MILLIS             the same, and then how many containers each application holds
 * pack SIZE                    submits an application that asks for one container
 * held-gpus                    prints how many GPUs are allocated
 * </pre>
 */
public class SchedulerAlone {
  static final String GPU = "yarn.io/gpu";

  /** A master is one of the workload's applications, and each that replaces it. */
  static class Master {
    String user, queue, partition;
    Resource size;
    int wanted, tasks, ended;
    List<String> hosts = new ArrayList<>();
    ApplicationAttemptId attempt;
    LinkedHashMap<ContainerId, NodeId> held = new LinkedHashMap<>();
  }

  static final List<Master> masters = new ArrayList<>();
  static final List<NodeId> nodes = new ArrayList<>();
  static final Scanner in = new Scanner(System.in);
  static ResourceManager rm;
  static CapacityScheduler scheduler;
  static int turns, beats;
  static boolean filled;

  public static void main(String[] args) throws Exception {
    // The manager's threads would keep a failed run alive.
    Thread.currentThread().setUncaughtExceptionHandler((thread, failure) -> {
      failure.printStackTrace();
      Runtime.getRuntime().halt(1);
    });
    rm = new WithoutTokens();
    rm.init(new YarnConfiguration());
    rm.start();
    scheduler = (CapacityScheduler) rm.getResourceScheduler();
    while (in.hasNext()) {
      String command = in.next();
      while (!command.equals("node") && scheduler.getNumClusterNodes() < nodes.size()) {
        Thread.sleep(10);
      }
      switch (command) {
        case "node" -> addNode(in.next(), partition(), size());
        case "policy" -> {
          Files.move(Path.of(in.next()), Path.of(in.next()), StandardCopyOption.REPLACE_EXISTING);
          rm.getRMContext().getRMAdminService().refreshQueues();
        }
        case "app" -> addApp();
        case "busy" -> System.out.println(rate(in.nextInt(), false));
        case "contended" -> {
          System.out.print(rate(in.nextInt(), true));
          masters.forEach(m -> System.out.print(" " + live(m)));
          System.out.println();
        }
        case "pack" -> pack(size());
        case "held-gpus" -> System.out.println(nodes.stream().mapToLong(n -> scheduler.getNode(n).getAllocatedResource().getResourceValue(GPU)).sum());
        default -> throw new IllegalArgumentException(command);
      }
    }
    Runtime.getRuntime().halt(0);
  }

  static String partition() {
    return in.next().replace("-", "");
  }

  static Resource size() {
    Resource size = Resource.newInstance(in.nextInt(), in.nextInt());
    int gpus = in.nextInt();
    if (gpus > 0) {
      size.setResourceValue(GPU, gpus);
    }
    return size;
  }

  static void addNode(String host, String partition, Resource size) throws Exception {
    NodeId id = NodeId.newInstance(host, 1);
    if (!partition.isEmpty()) {
      var labels = rm.getRMContext().getNodeLabelManager();
      labels.addToCluserNodeLabelsWithDefaultExclusivity(Set.of(partition));
      labels.replaceLabelsOnNode(Map.of(id, Set.of(partition)));
    }
    rm.getResourceTrackerService().registerNodeManager(RegisterNodeManagerRequest.newInstance(id, 1, size, "3.4.2", List.of(), List.of()));
    nodes.add(id);
  }

  static void addApp() throws Exception {
    Master m = new Master();
    m.user = in.next();
    m.queue = in.next();
    m.partition = partition();
    m.size = size();
    m.wanted = in.nextInt();
    m.tasks = in.nextInt();
    for (int hosts = in.nextInt(); hosts > 0; hosts--) {
      m.hosts.add(in.next());
    }
    submit(m);
    masters.add(m);
  }

  static void submit(Master m) throws Exception {
    ApplicationId id = rm.getClientRMService().getNewApplication(GetNewApplicationRequest.newInstance()).getApplicationId();
    ContainerLaunchContext launch = ContainerLaunchContext.newInstance(null, null, null, null, null, null);
    var context = ApplicationSubmissionContext.newInstance(id, "bench", m.queue, Priority.newInstance(0), launch, true, true, 1, null);
    UserGroupInformation.createUserForTesting(m.user, new String[0]).doAs(
        (PrivilegedExceptionAction<?>) () -> rm.getClientRMService().submitApplication(SubmitApplicationRequest.newInstance(context)));
    m.attempt = ApplicationAttemptId.newInstance(id, 1);
  }

  /** Registers the master if it has been launched, and reports whether it runs. */
  static boolean runs(Master m) {
    RMApp app = rm.getRMContext().getRMApps().get(m.attempt.getApplicationId());
    RMAppAttemptState state = app.getCurrentAppAttempt() == null ? null : app.getCurrentAppAttempt().getAppAttemptState();
    if (state == RMAppAttemptState.LAUNCHED) {
      app.getCurrentAppAttempt().handle(new RMAppAttemptRegistrationEvent(m.attempt, "", -1, ""));
    }
    return state == RMAppAttemptState.LAUNCHED || state == RMAppAttemptState.RUNNING;
  }

  static void awaitRunning(Master m) throws InterruptedException {
    while (!runs(m)) {
      Thread.sleep(1);
    }
  }

  static double rate(int millis, boolean contended) throws Exception {
    if (!filled) {
      fill(contended);
    }
    long start = System.nanoTime(), before = placed();
    while (System.nanoTime() - start < millis * 1_000_000L) {
      Master m = masters.get(turns++ % masters.size());
      if (contended) {
        contend(m);
      } else {
        churn(m);
      }
    }
    return (placed() - before) * 1e9 / (System.nanoTime() - start);
  }

  static void fill(boolean contended) throws Exception {
    for (Master m : masters) {
      awaitRunning(m);
    }
    for (Master m : masters) {
      ask(m, m.wanted, List.of());
      if (!contended) {
        offerUntilMet(m);
      }
    }
    for (long before = -1; contended && placed() > before; ) {
      before = placed();
      nodes.forEach(SchedulerAlone::offer);
    }
    for (Master m : masters) {
      allocate(m, List.of(), List.of());
    }
    filled = true;
  }

  static void churn(Master m) {
    allocate(m, List.of(), List.of());
    if (m.held.size() >= m.wanted) {
      ask(m, m.wanted / 2, takeOldest(m, m.wanted / 2, new HashSet<>()));
      offerUntilMet(m);
    }
  }

  /** Offers only the nodes that have just got room, which is when Hadoop does least in vain. */
  static void contend(Master m) throws Exception {
    if (!runs(m)) {
      return;
    }
    allocate(m, List.of(), List.of());
    boolean last = m.ended >= m.tasks;
    Set<NodeId> freed = new LinkedHashSet<>();
    List<ContainerId> ended = takeOldest(m, last ? m.held.size() : (m.held.size() + 3) / 4, freed);
    ask(m, last ? 0 : m.wanted - m.held.size(), ended);
    m.ended = last ? 0 : m.ended + ended.size();
    if (last) {
      rm.getRMContext().getRMApps().get(m.attempt.getApplicationId()).getCurrentAppAttempt()
          .handle(new RMAppAttemptUnregistrationEvent(m.attempt, "", FinalApplicationStatus.SUCCEEDED, ""));
      submit(m);
    }
    freed.forEach(SchedulerAlone::offer);
    if (freed.isEmpty()) {
      offer(nodes.get(beats++ % nodes.size()));
    }
  }

  /** Offers the nodes with room in turn. An ask that fits nowhere is withdrawn, so it reserves nothing. */
  static void pack(Resource size) throws Exception {
    Master m = new Master();
    m.user = "user";
    m.queue = "all";
    m.partition = "";
    m.size = size;
    submit(m);
    awaitRunning(m);
    ask(m, 1, List.of());
    boolean met = false;
    for (int i = 0; i < nodes.size() && !met; i++) {
      NodeId node = nodes.get(beats++ % nodes.size());
      met = Resources.fitsIn(size, scheduler.getNode(node).getUnallocatedResource()) && offer(node);
    }
    if (!met) {
      ask(m, 0, List.of());
    }
  }

  static List<ContainerId> takeOldest(Master m, int count, Set<NodeId> freed) {
    List<ContainerId> oldest = m.held.keySet().stream().limit(count).toList();
    oldest.forEach(id -> freed.add(m.held.remove(id)));
    return oldest;
  }

  static void ask(Master m, int count, List<ContainerId> releases) {
    List<ResourceRequest> rows = new ArrayList<>();
    Map<String, Integer> places = new HashMap<>();
    for (String host : m.hosts) {
      places.put(host, (count + m.hosts.size() - 1) / m.hosts.size());
      places.put(rm.getRMContext().getRMNodes().get(NodeId.newInstance(host, 1)).getRackName(), count);
    }
    places.forEach((place, n) -> rows.add(ResourceRequest.newInstance(Priority.newInstance(0), place, m.size, n)));
    rows.add(ResourceRequest.newInstance(Priority.newInstance(0), ResourceRequest.ANY, m.size, count, true, m.partition));
    allocate(m, rows, releases);
  }

  static boolean offer(NodeId node) {
    long before = placed();
    scheduler.handle(new NodeUpdateSchedulerEvent(rm.getRMContext().getRMNodes().get(node)));
    return placed() > before;
  }

  static void offerUntilMet(Master m) {
    for (int inVain = 0; inVain < nodes.size() && scheduler.getRootQueueMetrics().getPendingContainers() > 0; ) {
      inVain = offer(nodes.get(beats++ % nodes.size())) ? 0 : inVain + 1;
    }
    // An ask that a limit holds up slows every later decision, which would understate Hadoop.
    if (scheduler.getRootQueueMetrics().getPendingContainers() > 0) {
      System.err.println(m.attempt + " was offered every node in vain, so the workload is not the one that heddle ran");
      Runtime.getRuntime().halt(1);
    }
  }

  static void allocate(Master m, List<ResourceRequest> asks, List<ContainerId> releases) {
    for (Container c : scheduler.allocate(m.attempt, asks, null, releases, null, null, new ContainerUpdates()).getContainers()) {
      m.held.put(c.getId(), c.getNodeId());
    }
    if (m.tasks > 0) {
      rm.getRMContext().getRMApps().get(m.attempt.getApplicationId()).getCurrentAppAttempt()
          .pullJustFinishedContainers().forEach(status -> m.held.remove(status.getContainerId()));
    }
  }

  /** Counts the containers that the master has yet to hear of, too. */
  static int live(Master m) {
    var attempt = scheduler.getApplicationAttempt(m.attempt);
    return attempt == null ? 0 : attempt.getLiveContainers().size();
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

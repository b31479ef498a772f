import java.nio.file.*;
import java.util.*;
import org.apache.hadoop.net.NodeBase;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.*;
import org.apache.hadoop.yarn.server.resourcemanager.placement.ApplicationPlacementContext;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNodeImpl;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.QueueMetrics;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.*;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.NodeAddedSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.*;
import org.apache.hadoop.yarn.util.Records;
import org.apache.hadoop.yarn.util.resource.ResourceUtils;

/**
 * Gives each conf folder in its arguments to a fresh ResourceManager, plays the
 * folder's "steps" to it, and writes what it made of them to "answers". Both
 * files have a record on each line, with tabs between the fields.
 */
public class Oracle {
  private final ResourceManager manager = new ResourceManager();
  private final List<String> answers = new ArrayList<>();
  private final Set<String> partitions = new TreeSet<>(Set.of(""));
  private int nodes;

  public static void main(String[] folders) throws Exception {
    DefaultMetricsSystem.setMiniClusterMode(true);
    for (String folder : folders) {
      QueueMetrics.clearQueueMetrics();
      Files.write(Path.of(folder, "answers"), new Oracle().ask(Path.of(folder)));
    }
    System.exit(0);
  }

  private List<String> ask(Path folder) {
    try {
      YarnConfiguration conf = new YarnConfiguration();
      conf.addResource(new org.apache.hadoop.fs.Path(folder.resolve("yarn-site.xml").toUri()));
      conf.set(YarnConfiguration.RM_CONFIGURATION_PROVIDER_CLASS, "org.apache.hadoop.yarn.FileSystemBasedConfigurationProvider");
      conf.set(YarnConfiguration.FS_BASED_RM_CONF_STORE, folder.toUri().toString());
      ResourceUtils.resetResourceTypes(conf);
      manager.init(conf);
      for (String step : Files.readAllLines(folder.resolve("steps"))) {
        play(step.split("\t", -1));
      }
      report();
    } catch (Throwable failure) {
      while (failure.getCause() != null) {
        failure = failure.getCause();
      }
      return List.of("refused\t" + String.valueOf(failure).replaceAll("\\s+", " "));
    } finally {
      manager.stop();
    }
    return answers;
  }

  private void play(String[] step) throws Exception {
    switch (step[0]) {
      case "node" -> addNode(step[1], Long.parseLong(step[2]), Integer.parseInt(step[3]), Long.parseLong(step[4]));
      case "create" -> create(step[1]);
      case "place" -> answers.add("place\t" + place(step[1], step[2], step[3]));
      default -> throw new IllegalArgumentException(step[0]);
    }
  }

  private void addNode(String partition, long memory, int vcores, long gpus) throws Exception {
    RMContext context = manager.getRMContext();
    NodeId id = NodeId.newInstance("node" + nodes++, 1);
    Resource size = Resource.newInstance(memory, vcores);
    if (gpus > 0) {
      size.setResourceValue(ResourceInformation.GPU_URI, gpus);
    }
    if (partitions.add(partition)) {
      context.getNodeLabelManager().addToCluserNodeLabelsWithDefaultExclusivity(Set.of(partition));
    }
    if (!partition.isEmpty()) {
      context.getNodeLabelManager().addLabelsToNode(Map.of(id, Set.of(partition)));
    }
    RMNodeImpl node = new RMNodeImpl(id, context, id.getHost(), 1, 2, new NodeBase(id.getHost(), "/rack"), size, "3.4.2");
    manager.getResourceScheduler().handle(new NodeAddedSchedulerEvent(node));
  }

  private void create(String path) throws Exception {
    if (manager.getResourceScheduler() instanceof FairScheduler fair) {
      fair.getQueueManager().getLeafQueue(path, true);
    } else {
      ((CapacityScheduler) manager.getResourceScheduler()).getCapacitySchedulerQueueManager().createQueue(new QueuePath(path));
    }
  }

  /** Returns the queue that the rules choose, "none" if they do not, or "rejected". */
  private String place(String user, String name, String queue) {
    ApplicationSubmissionContext application = Records.newRecord(ApplicationSubmissionContext.class);
    application.setApplicationId(ApplicationId.newInstance(1, 1));
    application.setApplicationName(name);
    application.setQueue(queue);
    try {
      ApplicationPlacementContext placed = manager.getRMContext().getQueuePlacementManager().placeApplication(application, user);
      return placed == null ? "none" : placed.getFullQueuePath();
    } catch (org.apache.hadoop.yarn.exceptions.YarnException rejection) {
      return "rejected";
    }
  }

  private void report() {
    if (manager.getResourceScheduler() instanceof FairScheduler fair) {
      for (FSQueue queue : fair.getQueueManager().getQueues()) {
        Resource maximum = fair.getClusterResource();
        for (FSQueue at = queue; at != null; at = at.getParent()) {
          maximum = org.apache.hadoop.yarn.util.resource.Resources.componentwiseMin(maximum, at.getMaxShare());
        }
        // The steady share is what a queue gets while every queue has demand.
        share(queue.getName(), "", queue.getSteadyFairShare(), maximum);
      }
    } else {
      report(((CapacityScheduler) manager.getResourceScheduler()).getRootQueue());
    }
  }

  private void report(CSQueue queue) {
    for (String partition : partitions) {
      share(queue.getQueuePath(), partition, queue.getEffectiveCapacity(partition), queue.getEffectiveMaxCapacity(partition));
    }
    if (queue.getChildQueues() != null) {
      queue.getChildQueues().forEach(this::report);
    }
  }

  private void share(String path, String partition, Resource guaranteed, Resource maximum) {
    answers.add(String.join("\t", "share", path, partition, amounts(guaranteed), amounts(maximum)));
  }

  private static String amounts(Resource resource) {
    StringJoiner amounts = new StringJoiner(" ");
    for (ResourceInformation type : resource.getResources()) {
      amounts.add(Long.toString(type.getValue()));
    }
    return amounts.toString();
  }
}

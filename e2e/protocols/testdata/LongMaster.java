import java.util.*;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateResponse;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.client.api.*;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.security.AMRMTokenIdentifier;

/** An unmanaged master that resizes a container, then keeps starting others until every key has been replaced. */
public class LongMaster {
  static final Priority PRIORITY = Priority.newInstance(1);
  static final AMRMClient<AMRMClient.ContainerRequest> manager = AMRMClient.createAMRMClient();
  static final NMClient agents = NMClient.createNMClient();
  static final Set<Integer> masterKeys = new HashSet<>(), nodeKeys = new HashSet<>(), containerKeys = new HashSet<>();

  public static void main(String[] args) throws Exception {
    YarnConfiguration conf = new YarnConfiguration();
    conf.setInt("ipc.client.connection.maxidletime", 20); // so that calls log in afresh
    UserGroupInformation.getCurrentUser().addToken(submit(conf));
    manager.init(conf);
    manager.start();
    agents.init(conf);
    agents.start();
    manager.registerApplicationMaster("localhost", -1, "");

    Container resized = start("sleep 600");
    resized = resize(resized, ContainerUpdateType.INCREASE_RESOURCE, 2048);
    resize(resized, ContainerUpdateType.DECREASE_RESOURCE, 1024);

    // A master gets each key as it is made, so its third means that its first is gone.
    while (masterKeys.size() < 3 || nodeKeys.size() < 2 || containerKeys.size() < 2) {
      finish(start("true"));
    }
    finish(start("true"));
    System.out.println("every key rolled");
    manager.unregisterApplicationMaster(FinalApplicationStatus.SUCCEEDED, "", "");
    System.exit(0);
  }

  static org.apache.hadoop.security.token.Token<AMRMTokenIdentifier> submit(YarnConfiguration conf) throws Exception {
    YarnClient client = YarnClient.createYarnClient();
    client.init(conf);
    client.start();
    ApplicationSubmissionContext context = client.createApplication().getApplicationSubmissionContext();
    context.setUnmanagedAM(true);
    context.setAMContainerSpec(ContainerLaunchContext.newInstance(null, null, null, null, null, null));
    ApplicationId id = client.submitApplication(context);
    while (client.getAMRMToken(id) == null) {
      Thread.sleep(50);
    }
    return client.getAMRMToken(id);
  }

  static AllocateResponse beat() throws Exception {
    Thread.sleep(200);
    AllocateResponse response = manager.allocate(0.5f);
    if (!response.getUpdateErrors().isEmpty()) {
      throw new IllegalStateException(response.getUpdateErrors().toString());
    }
    if (response.getAMRMToken() != null) {
      masterKeys.add(response.getAMRMToken().getPassword().hashCode());
    }
    for (NMToken token : response.getNMTokens()) {
      nodeKeys.add(token.getToken().getPassword().hashCode());
    }
    return response;
  }

  static Container start(String command) throws Exception {
    AMRMClient.ContainerRequest request = new AMRMClient.ContainerRequest(Resource.newInstance(1024, 1), null, null, PRIORITY);
    manager.addContainerRequest(request);
    Container container = beat().getAllocatedContainers().get(0); // granted in the asking call
    manager.removeContainerRequest(request);
    containerKeys.add(org.apache.hadoop.yarn.util.ConverterUtils.<org.apache.hadoop.yarn.security.ContainerTokenIdentifier>convertFromYarn(
        container.getContainerToken(), (org.apache.hadoop.io.Text) null).decodeIdentifier().getMasterKeyId());
    agents.startContainer(container, ContainerLaunchContext.newInstance(null, null, List.of(command), null, null, null));
    return container;
  }

  static void finish(Container container) throws Exception {
    List<ContainerStatus> ended;
    while ((ended = beat().getCompletedContainersStatuses()).isEmpty()) {}
    if (!ended.get(0).getContainerId().equals(container.getId()) || ended.get(0).getExitStatus() != 0) {
      throw new IllegalStateException(ended.toString());
    }
  }

  static Container resize(Container container, ContainerUpdateType how, int memory) throws Exception {
    // As in Hadoop, only a container that its node has reported can be resized.
    while (agents.getContainerStatus(container.getId(), container.getNodeId()).getContainerSubState() != ContainerSubState.RUNNING) {
      beat();
    }
    manager.requestContainerUpdate(container, UpdateContainerRequest.newInstance(
        container.getVersion(), container.getId(), how, Resource.newInstance(memory, 1), null));
    List<UpdatedContainer> updated;
    while ((updated = beat().getUpdatedContainers()).isEmpty()) {}
    container = updated.get(0).getContainer();
    if (how == ContainerUpdateType.INCREASE_RESOURCE) {
      agents.updateContainerResource(container);
    }
    while (agents.getContainerStatus(container.getId(), container.getNodeId()).getCapability().getMemorySize() != memory) {
      beat();
    }
    System.out.println("resized to " + memory);
    return container;
  }
}

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.apache.hadoop.yarn.server.api.*;

/** Writes each call to the file "calls" in its recovery folder, and cannot start while "broken" is there. */
public class Recorder extends AuxiliaryService {
  public Recorder() { super("recorder"); }

  private Path file(String name) { return Path.of(getRecoveryPath().toString(), name); }

  private void record(String line) {
    try {
      Files.writeString(file("calls"), line + "\n", StandardOpenOption.CREATE, StandardOpenOption.APPEND);
    } catch (java.io.IOException e) {
      throw new java.io.UncheckedIOException(e);
    }
  }

  @Override protected void serviceStart() {
    if (Files.exists(file("broken"))) {
      throw new IllegalStateException("the database is broken");
    }
    record("start " + getConfig().get("recorder.setting") + " as " + System.getProperty("user.name"));
  }

  @Override protected void serviceStop() { record("stop"); }

  @Override public ByteBuffer getMetaData() { return StandardCharsets.UTF_8.encode("find me here"); }

  @Override public void initializeApplication(ApplicationInitializationContext c) {
    record("app " + c.getApplicationId() + " " + c.getUser() + " " + StandardCharsets.UTF_8.decode(c.getApplicationDataForService()));
  }

  @Override public void stopApplication(ApplicationTerminationContext c) { record("end " + c.getApplicationId()); }

  @Override public void initializeContainer(ContainerInitializationContext c) {
    record("container " + c.getContainerId() + " " + c.getResource().getMemorySize() + " " + c.getContainerType());
  }

  @Override public void stopContainer(ContainerTerminationContext c) {
    String output = "usercache/" + c.getUser() + "/appcache/" + c.getContainerId().getApplicationAttemptId().getApplicationId() + "/output";
    try {
      record("end " + c.getContainerId() + " " + Files.readString(Path.of(getAuxiliaryLocalPathHandler().getLocalPathForRead(output).toString())).trim());
    } catch (java.io.IOException e) {
      record("end " + c.getContainerId() + " " + e);
    }
  }
}

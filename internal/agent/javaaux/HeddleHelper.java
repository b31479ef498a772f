import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FileUtil;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.security.SecurityUtil;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.service.Service;
import org.apache.hadoop.util.ApplicationClassLoader;
import org.apache.hadoop.util.DiskChecker;
import org.apache.hadoop.util.ReflectionUtils;
import org.apache.hadoop.util.StringUtils;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.api.ApplicationInitializationContext;
import org.apache.hadoop.yarn.server.api.ApplicationTerminationContext;
import org.apache.hadoop.yarn.server.api.AuxiliaryService;
import org.apache.hadoop.yarn.server.api.ContainerInitializationContext;
import org.apache.hadoop.yarn.server.api.ContainerTerminationContext;
import org.apache.hadoop.yarn.server.api.ContainerType;

/**
 * Runs auxiliary services for heddle's agent, until its standard input ends.
 *
 * <p>A request is a line of Base64 fields between commas: a verb, a service's name, and
 * arguments. Its reply is "heddle ok" or "heddle failed", a space, and one such field.
 * It compiles to one class file for Java 8, which the agent embeds.
 */
public final class HeddleHelper {
  private final Configuration conf = new YarnConfiguration();
  private final Map<String, AuxiliaryService> services = new LinkedHashMap<>();
  private final Map<String, ClassLoader> loaders = new LinkedHashMap<>();

  public static void main(String[] args) throws Exception {
    PrintStream replies = System.out;
    System.setOut(System.err);
    HeddleHelper helper = new HeddleHelper();
    // Calls have their own thread, so that one that hangs cannot hide the agent's end.
    ExecutorService calls = Executors.newSingleThreadExecutor();
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.US_ASCII));
    requests.lines().forEach(line -> calls.execute(() -> replies.println(helper.reply(line))));
    calls.execute(() -> helper.services.keySet().forEach(name -> helper.with(name, Service::stop)));
    calls.shutdown();
    calls.awaitTermination(5, TimeUnit.SECONDS);
    Runtime.getRuntime().halt(0);
  }

  private String reply(String line) {
    try {
      byte[][] fields = Arrays.stream(line.split(",", -1)).map(Base64.getDecoder()::decode).toArray(byte[][]::new);
      return "heddle ok " + Base64.getEncoder().encodeToString(call(fields));
    } catch (Throwable failure) {
      failure.printStackTrace();
      Throwable cause = failure;
      while (cause.getCause() != null) {
        cause = cause.getCause();
      }
      return "heddle failed " + Base64.getEncoder().encodeToString(cause.toString().getBytes(StandardCharsets.UTF_8));
    }
  }

  private byte[] call(byte[][] fields) throws Throwable {
    String[] f = Arrays.stream(fields).map(field -> new String(field, StandardCharsets.UTF_8)).toArray(String[]::new);
    String name = f[1];
    switch (f[0]) {
      case "set":
        conf.set(name, f[2]);
        break;
      case "load":
        return load(name, f[2], f[4].isEmpty() ? f[3] : download(f[4], new File(f[6] + ".jars")), f[5], f[6]);
      case "check":
        check(services.get(name));
        break;
      case "startApp":
        with(name, s -> s.initializeApplication(new ApplicationInitializationContext(f[4], app(f), ByteBuffer.wrap(fields[5]))));
        break;
      case "stopApp":
        with(name, s -> s.stopApplication(new ApplicationTerminationContext(app(f))));
        break;
      case "startContainer":
        with(name, s -> s.initializeContainer(new ContainerInitializationContext(f[3], ContainerId.fromString(f[2]), size(f), type(f))));
        break;
      case "stopContainer":
        with(name, s -> s.stopContainer(new ContainerTerminationContext(f[3], ContainerId.fromString(f[2]), size(f), type(f))));
        break;
      default:
        throw new IllegalArgumentException(f[0]);
    }
    return new byte[0];
  }

  private static ApplicationId app(String[] f) {
    return ApplicationId.newInstance(Long.parseLong(f[2]), Integer.parseInt(f[3]));
  }

  private static Resource size(String[] f) {
    return Resource.newInstance(Integer.parseInt(f[4]), Integer.parseInt(f[5]));
  }

  private static ContainerType type(String[] f) {
    return Boolean.parseBoolean(f[6]) ? ContainerType.APPLICATION_MASTER : ContainerType.TASK;
  }

  /** Services find their own classes and files through the thread's loader. */
  private void with(String name, Consumer<AuxiliaryService> work) {
    Thread.currentThread().setContextClassLoader(loaders.get(name));
    work.accept(services.get(name));
  }

  private byte[] load(String name, String className, String classPath, String systemClasses, String recovery) throws Throwable {
    ClassLoader loader = HeddleHelper.class.getClassLoader();
    if (!classPath.isEmpty()) {
      loader = new ApplicationClassLoader(classPath, loader, Arrays.asList(StringUtils.getTrimmedStrings(systemClasses)));
    }
    Thread.currentThread().setContextClassLoader(loader);
    Configuration own = new Configuration(conf);
    own.setClassLoader(loader);
    AuxiliaryService service = ReflectionUtils.newInstance(Class.forName(className, true, loader).asSubclass(AuxiliaryService.class), own);
    // Hadoop 2 has no such handler, so its type cannot be named here.
    for (Method method : AuxiliaryService.class.getMethods()) {
      if (method.getName().equals("setAuxiliaryLocalPathHandler")) {
        method.invoke(service, Proxy.newProxyInstance(HeddleHelper.class.getClassLoader(), method.getParameterTypes(),
            (proxy, called, args) -> called.getDeclaringClass() == Object.class ? called.invoke(this, args) : localPath(called.getName(), (String) args[0])));
      }
    }
    service.setRecoveryPath(new Path(recovery));
    service.init(own);
    service.start();
    check(service);
    services.put(name, service);
    loaders.put(name, loader);
    ByteBuffer metadata = service.getMetaData();
    byte[] bytes = new byte[metadata == null ? 0 : metadata.remaining()];
    if (metadata != null) {
      metadata.duplicate().get(bytes);
    }
    return bytes;
  }

  /** Spark's service only notes that it could not open its port, and goes on without one. */
  private static void check(AuxiliaryService service) throws Throwable {
    if (service.getFailureCause() != null) {
      throw service.getFailureCause();
    }
    if (!service.isInState(Service.STATE.STARTED)) {
      throw new IllegalStateException("the service has stopped itself");
    }
  }

  private Object localPath(String method, String path) throws IOException {
    List<Path> found = new ArrayList<>();
    for (String dir : conf.getTrimmedStrings(YarnConfiguration.NM_LOCAL_DIRS)) {
      File file = new File(dir, path);
      if (method.endsWith("Write") ? file.getParentFile().mkdirs() || file.getParentFile().canWrite() : file.exists()) {
        found.add(new Path(file.getPath()));
      }
    }
    if (method.startsWith("getAll")) {
      return found;
    }
    if (found.isEmpty()) {
      throw new DiskChecker.DiskErrorException("none of " + YarnConfiguration.NM_LOCAL_DIRS + " has " + path);
    }
    return found.get(0);
  }

  /** Fetches a jar or an archive that nobody but the agent's user can have changed. */
  private String download(String url, File folder) throws IOException {
    SecurityUtil.login(conf, YarnConfiguration.NM_KEYTAB, YarnConfiguration.NM_PRINCIPAL);
    Path source = new Path(url);
    FileSystem remote = source.getFileSystem(conf);
    FileStatus status = remote.getFileStatus(source);
    String user = UserGroupInformation.getCurrentUser().getShortUserName();
    if (!status.getOwner().equals(user) || (status.getPermission().toShort() & 0022) != 0) {
      throw new IOException(url + " must belong to " + user + ", and be writable by nobody else");
    }
    FileUtil.fullyDeleteContents(folder);
    File file = new File(folder, source.getName()), unpacked = new File(folder, "unpacked");
    remote.copyToLocalFile(false, source, new Path(file.getPath()), true);
    String name = file.getName().toLowerCase();
    if (name.endsWith(".jar")) {
      return file.getPath();
    } else if (name.endsWith(".zip")) {
      FileUtil.unZip(file, unpacked);
    } else {
      FileUtil.unTar(file, unpacked);
    }
    return unpacked + File.pathSeparator + unpacked + "/*";
  }
}

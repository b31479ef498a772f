package harness

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// QuickJVM are flags that trade a JVM's top speed for a short start.
var QuickJVM = []string{
	"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData",
	"-XX:+UnlockDiagnosticVMOptions", "-XX:-PrintWarnings", "-XX:-BytecodeVerificationRemote",
}

// Hadoop's daemons log at INFO to stderr unless -Dharness.log says otherwise.
const log4j = `harness.log=INFO
log4j.rootLogger=${harness.log},console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.target=System.err
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%d{HH:mm:ss.SSS} %p %c{1}: %m%n
`

var javaHome = sync.OnceValue(func() string {
	java, _ := exec.LookPath("java")
	java, _ = filepath.EvalSymlinks(java)
	return filepath.Dir(filepath.Dir(java))
})

// HadoopJars returns the class path of all of Hadoop: clients, daemons, HDFS and MapReduce.
func HadoopJars(t T) string { return Peer(t, "hadoop/lib") + "/*" }

// Java prepares a main class of Hadoop's, with the conf folder on its class path.
func (c *Cluster) Java(class string, args ...string) *Cmd {
	return c.java(HadoopJars(c.t), class, args)
}

// Program prepares a one-file Java program that uses Hadoop's libraries. The class
// is named as the file is, and has no package.
func (c *Cluster) Program(source string, args ...string) *Cmd {
	jars := HadoopJars(c.t)
	return c.java(Jar(c.t, source, jars)+":"+jars, strings.TrimSuffix(filepath.Base(source), ".java"), args)
}

func (c *Cluster) java(classPath, class string, args []string) *Cmd {
	flags := []string{
		"--add-opens=java.base/java.lang=ALL-UNNAMED", "-Djava.net.preferIPv4Stack=true", "-Djava.io.tmpdir=" + c.Dir,
		"-cp", c.Conf + ":" + classPath, class,
	}
	return c.Command("java", slices.Concat(c.JVM, flags, args)...).named(class[strings.LastIndex(class, ".")+1:])
}

// Jar compiles one Java file and returns a jar of it, which is cached by content.
func Jar(t T, source, classPath string) string {
	t.Helper()
	text, err := os.ReadFile(source)
	must(t, err)
	dir := filepath.Join(cacheDir(t), "jars")
	jar := filepath.Join(dir, fmt.Sprintf("%.16x.jar", sha256.Sum256(append(text, classPath...))))
	if Exists(jar)() == nil {
		return jar
	}
	must(t, os.MkdirAll(dir, 0o755))
	work, err := os.MkdirTemp(dir, "build-")
	must(t, err)
	defer os.RemoveAll(work)
	for _, args := range [][]string{
		{"javac", "-J-XX:TieredStopAtLevel=1", "-proc:none", "-nowarn", "-cp", classPath, "-d", work + "/classes", source},
		{"jar", "cf", work + "/out.jar", "-C", work + "/classes", "."},
	} {
		if out, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%s of %s: %v\n%s", args[0], source, err, out)
		}
	}
	must(t, os.Rename(work+"/out.jar", jar))
	return jar
}

// Yarn prepares what Hadoop's `yarn` script would run, as in
// Yarn("application", "-list").
func (c *Cluster) Yarn(command string, args ...string) *Cmd {
	class, ok := map[string]string{
		"application": "ApplicationCLI", "applicationattempt": "ApplicationCLI", "container": "ApplicationCLI",
		"node": "NodeCLI", "queue": "QueueCLI", "cluster": "ClusterCLI", "rmadmin": "RMAdminCLI",
		"logs": "LogsCLI", "schedulerconf": "SchedConfCLI",
	}[command]
	if !ok {
		c.t.Fatalf("unknown yarn command %q", command)
	}
	if class == "ApplicationCLI" {
		args = append([]string{command}, args...)
	}
	return c.Java("org.apache.hadoop.yarn.client.cli."+class, args...)
}

// FS prepares `hadoop fs`.
func (c *Cluster) FS(args ...string) *Cmd { return c.Java("org.apache.hadoop.fs.FsShell", args...) }

// ResourceManager starts Hadoop's manager and waits until it serves.
func (c *Cluster) ResourceManager(args ...string) *Process {
	c.t.Helper()
	return c.PrepareResourceManager(args...).Serve(c.managerReady)
}

// PrepareResourceManager prepares Hadoop's manager with its own folders for partitions and node
// attributes. By default a machine's managers share them, and two that start together corrupt them.
// They are flags because heddle reads the same conf folder, and would report the keys.
func (c *Cluster) PrepareResourceManager(args ...string) *Cmd {
	const labels = "yarn.node-labels.fs-store.root-dir"
	own := []string{
		"-D" + labels + "=" + cmp.Or(c.Get(labels), "file://"+filepath.Join(c.Dir, "labels")),
		"-Dyarn.node-attribute.fs-store.root-dir=file://" + filepath.Join(c.Dir, "attributes"),
	}
	return c.Java("org.apache.hadoop.yarn.server.resourcemanager.ResourceManager", append(own, args...)...)
}

// NodeManager starts Hadoop's agent on a fork of the conf folder with further keys
// of yarn-site.xml, and waits until the manager lists it.
func (c *Cluster) NodeManager(pairs ...string) *Process {
	c.t.Helper()
	node := c.Fork("nodemanager")
	node.Set("yarn.nodemanager.bind-host", "127.0.0.1", "yarn.nodemanager.localizer.address", FreeAddr(c.t))
	node.Set(pairs...)
	return node.Java("org.apache.hadoop.yarn.server.nodemanager.NodeManager").Serve(node.nodeReady)
}

// HDFS starts a NameNode and a DataNode in one JVM, and makes them the default file
// system of the conf folder. Call it before starting anything that should use it.
// Keys that are already set in hdfs-site.xml are kept.
func (c *Cluster) HDFS() *Process {
	c.t.Helper()
	rpc, dir := FreeAddr(c.t), filepath.Join(c.Dir, "hdfs")
	c.SetIn(CoreSite, "fs.defaultFS", "hdfs://"+rpc)
	for key, value := range map[string]string{
		"dfs.namenode.rpc-address":  rpc,
		"dfs.namenode.http-address": FreeAddr(c.t),
		"dfs.datanode.address":      FreeAddr(c.t),
		"dfs.datanode.http.address": FreeAddr(c.t),
		"dfs.datanode.ipc.address":  FreeAddr(c.t),
		"dfs.datanode.hostname":     "localhost",
		"dfs.namenode.name.dir":     "file://" + dir + "/name",
		"dfs.datanode.data.dir":     "file://" + dir + "/data",
		"dfs.replication":           "1",
	} {
		if c.GetIn(HDFSSite, key) == "" {
			c.SetIn(HDFSSite, key, value)
		}
	}
	// The daemons insist on finding their web pages, which Maven's jars leave out.
	for _, app := range []string{"hdfs", "datanode", "static"} {
		must(c.t, os.MkdirAll(filepath.Join(c.Conf, "webapps", app), 0o755))
	}
	return c.Program(ownJava("OneNodeHDFS"), dir+"/ready").Serve(Exists(dir + "/ready"))
}

// MapReduce prepares one of Hadoop's examples, as in MapReduce("wordcount", in, out),
// to run on the cluster. The agents need the mapreduce_shuffle service.
func (c *Cluster) MapReduce(example string, args ...string) *Cmd {
	c.UseMapReduce()
	return c.Java("org.apache.hadoop.examples.ExampleDriver", append([]string{example}, args...)...)
}

// UseMapReduce has the conf folder's MapReduce jobs run on the cluster, in small JVMs.
func (c *Cluster) UseMapReduce() {
	opts := strings.Join(QuickJVM, " ") + " -Xmx400m -Djava.net.preferIPv4Stack=true"
	c.SetIn(MapredSite,
		"mapreduce.framework.name", "yarn",
		"mapreduce.application.classpath", HadoopJars(c.t),
		"yarn.app.mapreduce.am.staging-dir", filepath.Join(c.Dir, "staging"),
		"yarn.app.mapreduce.am.command-opts", opts,
		"yarn.app.mapreduce.am.resource.mb", "1024",
		"yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms", "200",
		"mapreduce.map.java.opts", opts,
		"mapreduce.reduce.java.opts", opts,
		"mapreduce.task.io.sort.mb", "10",
		"mapreduce.client.completion.pollinterval", "200",
	)
}

func ownJava(class string) string {
	return filepath.Join(Root(), "e2e", "harness", "java", class+".java")
}

// EngineJars returns the class path of Tez and DistributedShell, with Hadoop's.
func EngineJars(t T) string { return Peer(t, "engines/lib") + "/*:" + HadoopJars(t) }

// Engine prepares a main class of Tez's or of DistributedShell's.
func (c *Cluster) Engine(class string, args ...string) *Cmd {
	return c.java(EngineJars(c.t), class, args)
}

// DistributedShell prepares Hadoop's own example of an application, to run a command in two containers.
func (c *Cluster) DistributedShell(command string) *Cmd {
	jar := Peer(c.t, "engines/lib/hadoop-yarn-applications-distributedshell-3.4.2.jar")
	c.Set("yarn.application.classpath", c.Conf+","+HadoopJars(c.t))
	c.JVM = append(c.JVM, "-Duser.home="+c.Dir) // where it puts its files
	return c.Engine("org.apache.hadoop.yarn.applications.distributedshell.Client",
		"-jar", jar, "-shell_command", command, "-num_containers", "2", "-master_memory", "400", "-container_memory", "128")
}

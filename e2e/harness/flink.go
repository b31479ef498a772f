package harness

import (
	"os"
	"path/filepath"
	"strings"
)

const flinkLog4j = `rootLogger.level = INFO
rootLogger.appenderRef.file.ref = main
appender.main.name = main
appender.main.type = File
appender.main.fileName = ${sys:log.file}
appender.main.layout.type = PatternLayout
appender.main.layout.pattern = %d{HH:mm:ss.SSS} %p %c{1}: %m%n
`

// A FlinkJob is a streaming job in application mode. Each of its TaskManagers writes
// its pid and the number that it resumes from to started-CONTAINER in Dir. Once a file
// "finish" is there, the job writes how many numbers it saw and their sum to "result".
type FlinkJob struct{ AppID, Dir string }

// StartFlink submits the job as `flink run-application` does, and returns when its ApplicationMaster runs.
func (c *Cluster) StartFlink() FlinkJob {
	c.t.Helper()
	lib, dir := Peer(c.t, "flink/lib"), filepath.Join(c.Dir, c.unique("flink"))
	must(c.t, os.MkdirAll(dir+"/conf", 0o777))
	settings := []string{
		"jobmanager.memory.process.size: 800m", "taskmanager.memory.process.size: 1000m", "taskmanager.memory.managed.size: 0",
		"env.java.opts.all: --add-opens=java.base/java.util=ALL-UNNAMED --add-opens=java.base/java.lang=ALL-UNNAMED " + strings.Join(QuickJVM, " "),
		"jobmanager.bind-host: 127.0.0.1", "taskmanager.bind-host: 127.0.0.1", "rest.bind-address: 127.0.0.1",
		"yarn.staging-directory: file://" + dir, "yarn.heartbeat.interval: 1", "state.checkpoints.dir: file://" + dir + "/checkpoints",
		"restart-strategy.type: fixed-delay", "restart-strategy.fixed-delay.attempts: 10", "classloader.check-leaked-classloader: false",
	}
	must(c.t, os.WriteFile(dir+"/conf/flink-conf.yaml", []byte(strings.Join(settings, "\n")), 0o644))
	must(c.t, os.WriteFile(dir+"/conf/log4j.properties", []byte(flinkLog4j), 0o644))
	c.Set("yarn.application.classpath", c.Conf+","+HadoopJars(c.t))
	jar := Jar(c.t, ownJava("CountUp"), lib+"/*")
	client := c.java(lib+"/*:"+HadoopJars(c.t), "org.apache.flink.client.cli.CliFrontend", []string{"run-application", "-t", "yarn-application", "-c", "CountUp", jar, dir}).
		With("FLINK_CONF_DIR="+dir+"/conf", "FLINK_LIB_DIR="+lib)
	client.OK()
	var listed struct {
		Apps struct{ App []struct{ ID string } }
	}
	c.REST("/apps?applicationTypes=Apache+Flink", &listed)
	return FlinkJob{listed.Apps.App[0].ID, dir}
}

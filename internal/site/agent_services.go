package site

import (
	"regexp"
	"slices"
	"strings"

	"heddle/internal/hadoop/conf"
)

// Keys of the helper JVM that runs Java auxiliary services.
const (
	HelperClassPathKey = "heddle.agent.aux-services.classpath"
	HelperOptionsKey   = "heddle.agent.aux-services.java-opts"
	HelperUserKey      = "heddle.agent.aux-services.user"
)

const (
	servicesKey  = agentPrefix + "aux-services"
	shuffleClass = "org.apache.hadoop.mapred.ShuffleHandler"
)

var serviceName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// JavaServices are the auxiliary services that are not built in, and what their JVM needs.
type JavaServices struct {
	Listed   conf.Property
	Services []JavaService

	ClassPath            string   // of Hadoop's jars; empty to look for them
	ApplicationClassPath []string // yarn.application.classpath, with its $NAMEs
	Options              []string
	User                 string // for an agent that runs containers as their users; empty for the default
}

// JavaService is one of yarn.nodemanager.aux-services.
type JavaService struct {
	Name  string
	Class conf.Property
	// With a ClassPath, or a Remote jar or archive, it has a class loader of its own.
	ClassPath, Remote, SystemClasses string
}

func (a *Agent) readServices(r *conf.Reader) {
	a.Java = JavaServices{
		ClassPath: r.String(HelperClassPathKey, ""),
		Options:   strings.Fields(r.String(HelperOptionsKey, "")),
		User:      r.String(HelperUserKey, ""),
		ApplicationClassPath: r.Strings("yarn.application.classpath", "$HADOOP_COMMON_HOME/share/hadoop/common/*", "$HADOOP_COMMON_HOME/share/hadoop/common/lib/*",
			"$HADOOP_HDFS_HOME/share/hadoop/hdfs/*", "$HADOOP_HDFS_HOME/share/hadoop/hdfs/lib/*", "$HADOOP_YARN_HOME/share/hadoop/yarn/*",
			"$HADOOP_YARN_HOME/share/hadoop/yarn/lib/*", "$HADOOP_MAPRED_HOME/share/hadoop/mapreduce/*"),
	}
	a.Java.Listed, _ = r.Lookup(servicesKey)
	names := r.Strings(servicesKey)
	for i, name := range names {
		if !slices.Contains(names[:i], name) {
			a.readService(r, name)
		}
	}
	if key := servicesKey + ".manifest.enabled"; r.Bool(key, false) && r.String(servicesKey+".manifest", "") != "" {
		r.Errorf(key, "heddle's agent reads no manifest of auxiliary services; list them in %s, each with its .class and .classpath, and set this to false", servicesKey)
	}
	// Those of services that are not listed mean nothing to Hadoop either.
	r.MarkRead(r.Keys(servicesKey + ".")...)
	a.readShuffle(r, 13562)
}

func (a *Agent) readService(r *conf.Reader, name string) {
	key := servicesKey + "." + name
	s := JavaService{
		Name: name, ClassPath: r.String(key+".classpath", ""), Remote: r.String(key+".remote-classpath", ""), SystemClasses: r.String(key+".system-classes", ""),
	}
	s.Class, _ = r.Lookup(key + ".class")
	switch class := s.Class.Value; {
	case !serviceName.MatchString(name):
		r.Errorf(servicesKey, "%q is not a name for a service, in Hadoop either; use letters, digits and '_', as in mapreduce_shuffle", name)
	case class == shuffleClass, class == "" && name == "mapreduce_shuffle":
		a.Shuffle = append(a.Shuffle, name)
	case name == "timeline_collector", strings.HasSuffix(class, ".PerNodeTimelineCollectorsAuxService"):
		r.Warnf(servicesKey, "%s is skipped, since heddle does not support version 2 of the timeline service; remove it from this list", name)
	case class == "":
		r.Errorf(servicesKey, "lists %s, which has no class; set %s.class", name, key)
	case s.ClassPath != "" && s.Remote != "":
		r.Errorf(key+".remote-classpath", "cannot be set together with %s.classpath; remove one", key)
	default:
		a.Java.Services = append(a.Java.Services, s)
	}
}

// readShuffle reads each key over what an earlier file has said.
func (a *Agent) readShuffle(r *conf.Reader, defaultPort int) {
	a.ShufflePort = r.IntIn(ShufflePortKey, defaultPort, 0, 65535)
	a.ShuffleTLS = r.Bool("mapreduce.shuffle.ssl.enabled", a.ShuffleTLS)
}

package harness

import (
	"encoding/xml"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
)

// The files of a conf folder.
const (
	CoreSite          = "core-site.xml"
	YarnSite          = "yarn-site.xml"
	HDFSSite          = "hdfs-site.xml"
	MapredSite        = "mapred-site.xml"
	CapacityScheduler = "capacity-scheduler.xml"
	ResourceTypes     = "resource-types.xml"
	NodeResources     = "node-resources.xml"
)

// The keys of the manager's addresses, for Cluster.Get.
const (
	ClientAddress    = "yarn.resourcemanager.address"
	SchedulerAddress = "yarn.resourcemanager.scheduler.address"
	TrackerAddress   = "yarn.resourcemanager.resource-tracker.address"
	AdminAddress     = "yarn.resourcemanager.admin.address"
	WebAddress       = "yarn.resourcemanager.webapp.address"
)

var managerAddresses = []string{ClientAddress, SchedulerAddress, TrackerAddress, AdminAddress, WebAddress}

// A Cluster is a conf folder, and the processes started from it.
type Cluster struct {
	Dir  string   // scratch space, which every user may read
	Conf string   // the conf folder
	Env  []string // added to the environment of every command
	JVM  []string // flags of the JVMs that run Hadoop

	t     T
	props map[string]map[string]string // by file, then key
	texts map[string]string            // files given whole
	names *atomic.Int64                // shared with forks
}

// New returns a cluster with one queue, root.default, and nothing running.
func New(t T) *Cluster {
	t.Helper()
	dir, err := os.MkdirTemp("", "heddle-")
	must(t, err)
	must(t, os.Chmod(dir, 0o755))
	t.Cleanup(func() { sweep(t, dir) })

	c := &Cluster{
		Dir: dir, Conf: filepath.Join(dir, "conf"), JVM: slices.Clone(QuickJVM),
		t: t, props: map[string]map[string]string{}, texts: map[string]string{}, names: new(atomic.Int64),
	}
	c.WriteFile("log4j.properties", log4j)
	c.SetIn(CoreSite, "fs.defaultFS", "file:///", "hadoop.tmp.dir", filepath.Join(dir, "tmp"))
	c.SetScheduler("root.queues", "default", "root.default.capacity", "100", "maximum-am-resource-percent", "0.5")
	for _, key := range managerAddresses {
		c.Set(key, FreeAddr(t))
	}
	c.Set(
		"yarn.resourcemanager.hostname", "127.0.0.1",
		"yarn.resourcemanager.connect.retry-interval.ms", "250",
		"yarn.resourcemanager.connect.max-wait.ms", "120000",
		"yarn.nodemanager.hostname", "127.0.0.1",
		"yarn.nodemanager.resource.memory-mb", "8192",
		"yarn.nodemanager.resource.cpu-vcores", "8",
		"yarn.nodemanager.vmem-check-enabled", "false",
		"yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage", "100",
		"yarn.nodemanager.remote-app-log-dir", filepath.Join(dir, "aggregated"),
	)
	// Hadoop's client otherwise retries a refused connection for ten seconds before it fails over.
	c.SetIn(CoreSite, "ipc.client.connect.retry.interval", "100")
	c.ownNode()
	return c
}

// ownNode gives the conf folder node addresses and folders that no other has.
func (c *Cluster) ownNode() {
	c.Set(
		"yarn.nodemanager.address", FreeAddr(c.t),
		"yarn.nodemanager.webapp.address", FreeAddr(c.t),
		"yarn.nodemanager.local-dirs", filepath.Join(c.Dir, "local"),
		"yarn.nodemanager.log-dirs", filepath.Join(c.Dir, "userlogs"),
	)
	c.SetIn(MapredSite, "mapreduce.shuffle.port", Port(FreeAddr(c.t)))
}

// Fork returns a copy of the conf folder as another machine of the cluster would
// have it: the same manager, but its own folders and node addresses.
func (c *Cluster) Fork(name string) *Cluster {
	f := *c
	f.Dir = filepath.Join(c.Dir, c.unique(name))
	f.Conf = filepath.Join(f.Dir, "conf")
	f.Env, f.JVM = slices.Clone(c.Env), slices.Clone(c.JVM)
	f.props, f.texts = map[string]map[string]string{}, map[string]string{}
	for name, text := range c.texts {
		f.WriteFile(name, text)
	}
	for name, props := range c.props {
		f.props[name] = maps.Clone(props)
		f.SetIn(name)
	}
	f.ownNode()
	return &f
}

func (c *Cluster) unique(name string) string {
	return fmt.Sprintf("%s-%d", name, c.names.Add(1))
}

// Get returns a key of yarn-site.xml.
func (c *Cluster) Get(key string) string { return c.GetIn(YarnSite, key) }

// GetIn returns a key that was set in a file.
func (c *Cluster) GetIn(file, key string) string { return c.props[file][key] }

// Set sets keys of yarn-site.xml, given as key, value, key, value.
func (c *Cluster) Set(pairs ...string) { c.SetIn(YarnSite, pairs...) }

// SetScheduler sets keys of capacity-scheduler.xml, given without their
// "yarn.scheduler.capacity." prefix.
func (c *Cluster) SetScheduler(pairs ...string) {
	pairs = slices.Clone(pairs)
	for i := 0; i < len(pairs); i += 2 {
		pairs[i] = "yarn.scheduler.capacity." + pairs[i]
	}
	c.SetIn(CapacityScheduler, pairs...)
}

// SetPolicy is SetScheduler on an empty file.
func (c *Cluster) SetPolicy(pairs ...string) {
	delete(c.props, CapacityScheduler)
	c.SetScheduler(pairs...)
}

// SetIn sets keys of one file and rewrites it. An empty value removes the key.
func (c *Cluster) SetIn(file string, pairs ...string) {
	if c.props[file] == nil {
		c.props[file] = map[string]string{}
	}
	for pair := range slices.Chunk(pairs, 2) {
		c.props[file][pair[0]] = pair[1]
		if pair[1] == "" {
			delete(c.props[file], pair[0])
		}
	}
	delete(c.texts, file)
	c.write(file, configurationXML(c.props[file]))
}

// WriteFile puts a whole file in the conf folder and returns its path.
func (c *Cluster) WriteFile(name, text string) string {
	delete(c.props, name)
	c.texts[name] = text
	return c.write(name, text)
}

// CopyFile puts the file at path in the conf folder.
func (c *Cluster) CopyFile(name, path string) {
	text, err := os.ReadFile(path)
	must(c.t, err)
	c.WriteFile(name, string(text))
}

func (c *Cluster) write(name, text string) string {
	path := filepath.Join(c.Conf, name)
	must(c.t, os.MkdirAll(c.Conf, 0o755))
	must(c.t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func configurationXML(props map[string]string) string {
	type property struct {
		Name  string `xml:"name"`
		Value string `xml:"value"`
	}
	var doc struct {
		XMLName    xml.Name   `xml:"configuration"`
		Properties []property `xml:"property"`
	}
	for _, key := range slices.Sorted(maps.Keys(props)) {
		doc.Properties = append(doc.Properties, property{key, props[key]})
	}
	text, _ := xml.MarshalIndent(doc, "", "  ") // strings always marshal
	return string(text) + "\n"
}

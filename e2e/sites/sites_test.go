//go:build interop

// Package sites starts heddle on real operators' configuration folders.
package sites

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/hadoop/conf"
	"heddle/internal/site"
)

// refusals has, for each folder that does not start, all that its errors may say.
var refusals = map[string]string{
	"hdp2-spark":   `RangerYarnAuthorizer`,
	"hdp2-sandbox": `capacity-scheduler.xml:\d+: error: .*(default.capacity: -1 is negative|in partition default add up to 0)`,
}

func TestRealSitesStartOrSayWhyNot(t *testing.T) {
	folders, _ := filepath.Glob(filepath.Join(harness.Root(), "../shared/sites/*/yarn-site.xml"))
	if len(folders) == 0 {
		t.Fatal("there are no sites beside the checkout")
	}
	for _, file := range folders {
		folder := filepath.Dir(file)
		if s, err := site.Load(site.Options{ConfDir: folder}); err == nil && s.HA {
			continue
		}
		t.Run(filepath.Base(folder), func(t *testing.T) {
			c := moveIn(t, folder)
			if refusal, refused := refusals[filepath.Base(folder)]; refused {
				checkRefusal(t, c, refusal)
				fixRefusal(t, c)
			}
			c.Heddle("check").OK()
			manager, agent := c.Heddle("manager").Start(), c.Heddle("agent").Start()
			agent.AwaitOutput("registered with the manager")
			for _, daemon := range []*harness.Process{manager, agent} {
				if n := strings.Count(daemon.Stderr(), " WARN "); n > 15 || !strings.Contains(daemon.Stderr(), " INFO ") {
					t.Errorf("%d warnings:\n%s", n, daemon.Stderr())
				}
			}
		})
	}
}

func checkRefusal(t *testing.T, c *harness.Cluster, refusal string) {
	check, start := c.Heddle("check").Run(), c.Heddle("manager").Run()
	if check.Status != 1 || start.Status != 1 {
		t.Fatalf("check gave %+v, and the manager %+v", check, start)
	}
	for line := range strings.Lines(check.Stdout + start.Stderr) {
		if strings.Contains(line, "error:") && !regexp.MustCompile(refusal).MatchString(line) {
			t.Errorf("refused for: %s", line)
		}
	}
	if !strings.Contains(refusal, "Ranger") {
		if hadoop := c.PrepareResourceManager().Run(); !strings.Contains(hadoop.Stderr, "Illegal capacity sum of 0.0 for children of queue root for label=default") {
			t.Errorf("Hadoop does not refuse it for the same:\n%s", hadoop.Stderr)
		}
	}
}

// fixRefusal does what the errors say, to show that nothing else is in the way.
func fixRefusal(t *testing.T, c *harness.Cluster) {
	c.Set("yarn.authorization-provider", "")
	if policy, problems := conf.Load(filepath.Join(c.Conf, harness.CapacityScheduler)); !problems.HasErrors() {
		policy.DeleteFunc(func(p conf.Property) bool { return strings.Contains(p.Key, "accessible-node-labels.default.") })
		c.WriteFile(harness.CapacityScheduler, string(policy.XML()))
	}
}

var (
	addressKey = regexp.MustCompile(`^yarn\..*address$`)
	pathKey    = regexp.MustCompile(`^(yarn\.nodemanager\.(local-dirs|log-dirs|recovery\.dir)|hadoop\.tmp\.dir)$`)
)

// moveIn copies a folder, and supplies this machine's hosts, ports, paths, keytabs and jars.
func moveIn(t *testing.T, folder string) *harness.Cluster {
	c, realm := harness.New(t), harness.New(t)
	kdc := realm.Kerberos()
	keytab := kdc.Keytab("HTTP")
	for _, principal := range []string{"yarn/localhost", "yarn/127.0.0.1"} {
		realm.Command("/usr/sbin/kadmin.local", "addprinc", "-randkey", principal).OK()
		realm.Command("/usr/sbin/kadmin.local", "ktadd", "-k", keytab, principal).OK()
	}
	c.Env = realm.Env
	if err := os.Remove(filepath.Join(c.Conf, harness.CapacityScheduler)); err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob(folder + "/*.xml")
	for _, file := range files {
		properties, problems := conf.Load(file)
		if problems.HasErrors() {
			t.Fatal(problems)
		}
		for p := range properties.Clone().All() {
			properties.Set(p.Key, supply(t, c, p, keytab))
		}
		if name := filepath.Base(file); name != harness.YarnSite && name != harness.MapredSite {
			c.WriteFile(name, string(properties.XML()))
		} else {
			overlay(c, name, properties)
		}
	}
	if class := c.Get("yarn.nodemanager.aux-services.spark_shuffle.class"); class != "" {
		c.Set(site.HelperClassPathKey, harness.HadoopJars(t), "yarn.nodemanager.aux-services.spark_shuffle.classpath", standIn(t, class))
	}
	return c
}

// overlay keeps, of the harness's own keys, only its addresses and folders.
func overlay(c *harness.Cluster, name string, properties *conf.Config) {
	own, _ := conf.Load(filepath.Join(c.Conf, name))
	for p := range own.All() {
		if !addressKey.MatchString(p.Key) && !pathKey.MatchString(p.Key) && !strings.HasSuffix(p.Key, ".hostname") && p.Key != site.ShufflePortKey {
			c.SetIn(name, p.Key, "")
		}
	}
	for p := range properties.All() {
		c.SetIn(name, p.Key, p.Value)
	}
}

func supply(t *testing.T, c *harness.Cluster, p conf.Property, keytab string) string {
	switch {
	case addressKey.MatchString(p.Key), strings.HasSuffix(p.Key, "rpc-address"):
		return harness.FreeAddr(t)
	case p.Key == "fs.defaultFS", p.Key == "fs.default.name":
		return "hdfs://" + harness.FreeAddr(t)
	case p.Key == site.ShufflePortKey:
		return "0"
	case pathKey.MatchString(p.Key):
		return filepath.Join(c.Dir, p.Key)
	case strings.HasSuffix(p.Key, "keytab"):
		return keytab
	case strings.HasSuffix(p.Key, "clude-path"):
		return c.WriteFile("hosts", "")
	}
	return strings.ReplaceAll(p.Value, "EXAMPLE.COM", harness.Realm)
}

// standIn returns a jar with a service of the given class, which does nothing.
func standIn(t *testing.T, class string) string {
	dot := strings.LastIndexByte(class, '.')
	source := filepath.Join(t.TempDir(), class[dot+1:]+".java")
	text := fmt.Sprintf(`package %s; import org.apache.hadoop.yarn.server.api.*;
		public class %s extends AuxiliaryService {
			public %[2]s() { super("stand-in"); }
			public void initializeApplication(ApplicationInitializationContext c) {}
			public void stopApplication(ApplicationTerminationContext c) {}
			public java.nio.ByteBuffer getMetaData() { return null; }
		}`, class[:dot], class[dot+1:])
	if err := os.WriteFile(source, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return harness.Jar(t, source, harness.HadoopJars(t))
}

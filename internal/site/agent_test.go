package site_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"heddle/internal/auth/security"
	"heddle/internal/hadoop/conf"
	"heddle/internal/resource"
	"heddle/internal/site"
)

// agentSettings reads a yarn-site.xml, beside other files given as name and content.
func agentSettings(t *testing.T, keys map[string]string, files ...string) (site.Agent, conf.Problems) {
	dir := t.TempDir()
	for file := range slices.Chunk(append(files, "yarn-site.xml", string(conf.FromMap(keys).XML())), 2) {
		if err := os.WriteFile(filepath.Join(dir, file[0]), []byte(file[1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s, err := site.Load(site.Options{ConfDir: dir, DataDir: "/data"})
	if err != nil {
		t.Fatal(err)
	}
	return s.Agent()
}

func TestAgentSettingsThatStopStartUp(t *testing.T) {
	for _, c := range [][3]string{
		{"yarn.nodemanager.aux-services", "mapreduce_shuffle, spark_shuffle", "set yarn.nodemanager.aux-services.spark_shuffle.class"},
		{"yarn.nodemanager.resource-type.yarn.io/fpga", "2", "not one of the cluster's resource types"},
		{"yarn.nodemanager.resource-plugins", "yarn.io/gpu", "resource-types.xml"},
		{"yarn.nodemanager.local-dirs", "relative/dir", "not an absolute path"},
		{"yarn.nodemanager.resource.memory-mb", "0", "above 0"},
		{"yarn.nodemanager.container-executor.class", "com.example.Own", "com.example.Own cannot run"},
		{"heddle.agent.launcher", "runner.sh", "absolute path"},
	} {
		_, problems := agentSettings(t, map[string]string{c[0]: c[1]})
		if got := fmt.Sprint(problems.Err()); !strings.Contains(got, c[0]) || !strings.Contains(got, c[2]) {
			t.Errorf("%s=%s gave %q", c[0], c[1], got)
		}
	}
}

func TestWhatHadoopPassesOverStopsNothing(t *testing.T) {
	a, problems := agentSettings(t, map[string]string{
		"yarn.nodemanager.health-checker.script.path": "/no/such/script", "yarn.http.policy": "HTTP_AND_HTTPS", "fs.default.name": "127.0.0.1:9000",
	})
	if len(problems) != 1 || problems.HasErrors() || !strings.Contains(problems[0].Message, "is left out") || len(a.HealthScripts) > 0 {
		t.Errorf("the scripts are %v, with the problems %v", a.HealthScripts, problems)
	}
	if a.Site.HTTPS || len(a.Site.Warnings) != 1 {
		t.Errorf("HTTPS is %t, with the warnings %v", a.Site.HTTPS, a.Site.Warnings)
	}
	if hdfs, _ := a.Site.DFS(security.Simple("")); hdfs.Default.String() != "hdfs://127.0.0.1:9000" || a.Logs.DefaultFS != hdfs.Default.String() {
		t.Errorf("the default file system is %s, and for logs %s", &hdfs.Default, a.Logs.DefaultFS)
	}
}

func TestAgentSizeAndAddress(t *testing.T) {
	a, problems := agentSettings(t, map[string]string{
		"yarn.resource-types": "scratch", "yarn.resource-types.scratch.units": "Mi", "yarn.nodemanager.resource-type.scratch": "2Gi",
		"yarn.nodemanager.resource.memory-mb": "1024", "yarn.nodemanager.resource-type.memory-mb": "16Gi",
	})
	want := resource.Of(16384, 8)
	if want[2] = 2048; a.Size != want || a.Address != "127.0.0.1:0" || len(problems) > 0 {
		t.Errorf("the node has %v at %s, with %v", a.Size, a.Address, problems)
	}
	if a, _ = agentSettings(t, map[string]string{"yarn.resourcemanager.hostname": "manager.example"}); a.WebAddress != "0.0.0.0:8042" {
		t.Errorf("with a manager elsewhere, the node is at %s", a.WebAddress)
	}
}

func TestAgentUsersFollowHadoopsKeys(t *testing.T) {
	keys := map[string]string{"yarn.nodemanager.container-executor.class": "org.apache.hadoop.yarn.server.nodemanager.LinuxContainerExecutor"}
	a, problems := agentSettings(t, keys, "container-executor.cfg", "\uFEFFMin.User.Id = 500 #why\r\nbanned.users=\r\n[docker]\r\n  module.enabled=true\r\n  docker.binary=/usr/bin/docker\r\n")
	if u := a.Users; !u.Switch || u.LocalUser != "nobody" || u.MinUID != 500 || len(u.Banned) != 4 {
		t.Errorf("the rules are %+v", u)
	}
	if len(problems) != 1 || problems[0].Key != "module.enabled" || problems[0].Line != 4 {
		t.Errorf("the problems are %v", problems)
	}
	keys["hadoop.security.authentication"] = "kerberos"
	if a, _ = agentSettings(t, keys); a.Users.LocalUser != "" {
		t.Errorf("with Kerberos, containers run as %s", a.Users.LocalUser)
	}
}

func TestAgentReadsTheShufflesKeysFromMapredSite(t *testing.T) {
	mapred := conf.FromMap(map[string]string{"mapreduce.shuffle.port": "1234", "mapreduce.shuffle.ssl.enabled": "true"}).XML()
	a, problems := agentSettings(t, map[string]string{"yarn.nodemanager.aux-services": "mapreduce_shuffle"}, "mapred-site.xml", string(mapred))
	if a.ShufflePort != 1234 || !a.ShuffleTLS {
		t.Errorf("the port is %d, with %v", a.ShufflePort, problems)
	}
}

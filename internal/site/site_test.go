package site

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"heddle/internal/hadoop/conf"
	"heddle/internal/resource"
)

// loadKeys loads a folder whose yarn-site.xml holds keys.
func loadKeys(t *testing.T, keys map[string]string) (*Site, error) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "yarn-site.xml"), conf.FromMap(keys).XML(), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(Options{ConfDir: dir, DataDir: dir})
}

func TestAddressesFollowHadoopsKeys(t *testing.T) {
	s, err := loadKeys(t, map[string]string{
		"yarn.resourcemanager.admin.address":  "${yarn.resourcemanager.hostname}:1",
		"yarn.resourcemanager.webapp.address": " web ",
	})
	want := ManagerAddresses{"", "127.0.0.1:8032", "127.0.0.1:8030", "127.0.0.1:8031", "127.0.0.1:1", "web:8088"}
	if err != nil || s.Managers[0] != want {
		t.Errorf("got %v, %v", s, err)
	}
}

func TestEachManagerOfAPairHasItsOwnAddresses(t *testing.T) {
	s, err := loadKeys(t, map[string]string{
		"yarn.resourcemanager.ha.enabled": "true", "yarn.resourcemanager.ha.rm-ids": "a,b", "yarn.resourcemanager.ha.id": "b",
		"yarn.resourcemanager.hostname.a": "one", "yarn.resourcemanager.hostname.b": "two",
		"yarn.resourcemanager.address.b": "two:1",
	})
	if err != nil {
		t.Fatal(err)
	}
	self, err := s.Self()
	if err != nil || self.Client != "two:1" || self.Web != "two:8088" || s.Managers[0].Tracker != "one:8031" {
		t.Errorf("got %v of %v, %v", self, s.Managers, err)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for want, keys := range map[string]map[string]string{
		"yarn-site.xml:4: error: yarn.resourcemanager.address: \"http://a:1\" is not an address": {"yarn.resourcemanager.address": "http://a:1"},
		"two or more managers":                {"yarn.resourcemanager.ha.enabled": "true"},
		"set yarn.resourcemanager.hostname.a": {"yarn.resourcemanager.ha.enabled": "true", "yarn.resourcemanager.ha.rm-ids": "a,b"},
		"not a resource type name":            {"yarn.resource-types": "a b"},
		"yarn.resource-types.disk.units":      {"yarn.resource-types": "disk", "yarn.resource-types.disk.units": "tons"},
	} {
		if _, err := loadKeys(t, keys); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestListen(t *testing.T) {
	s := &Site{Config: conf.New()}
	l, err := s.Listen("the.key", "127.0.0.1:0", "")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	if _, err := s.Listen("the.key", l.Addr().String(), ""); err == nil || !strings.Contains(err.Error(), "change the.key") {
		t.Errorf("a port in use: got %v", err)
	}
	for _, host := range []string{net.IPv4zero.String(), "::"} {
		if _, err := s.Listen("the.key", "127.0.0.1:0", host); err == nil || !strings.Contains(err.Error(), "--trust-network") {
			t.Errorf("%s: got %v", host, err)
		}
	}
}

func TestParseNodes(t *testing.T) {
	groups, types, err := ParseNodes([]string{"4x memory=256Gi,vcores=32,yarn.io/gpu=8,partition=gpu", " Memory-MB = 512 , vcores=1"}, resource.Basic())
	want := fmt.Sprint([]NodeGroup{{4, resource.Of(262144, 32, 8), "gpu"}, {1, resource.Of(512, 1), ""}})
	if err != nil || fmt.Sprint(groups) != want || types[2].Name != resource.GPUName {
		t.Errorf("got %v, %v, %v", groups, types, err)
	}
	for spec, want := range map[string]string{
		"0x memory=1,vcores=1":            "the count must be",
		"memory=1Gi":                      "both memory and vcores",
		"memory=1,memory-mb=2,vcores=1":   "memory-mb is given twice",
		"4 nodes":                         "is not NAME=VALUE",
		"memory=-1,vcores=1":              "-1",
		"memory=1,vcores=1,partition=a.b": "not a partition name",
	} {
		if _, _, err := ParseNodes([]string{spec}, resource.Basic()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", spec, err, want)
		}
	}
}

func TestVendorsFeaturesThatHeddleLacksAreLost(t *testing.T) {
	for key, value := range map[string]string{
		"yarn.node-labels.am.default-node-label-expression": "CORE",
		"hadoop.security.key.provider.path":                 "kms://http@127.0.0.1:9600/kms",
		"hadoop.security.instrumentation.requires.admin":    "true",
	} {
		s, err := loadKeys(t, map[string]string{key: value})
		if err != nil {
			t.Fatal(err)
		}
		if found := s.Unhonoured(); len(found) != 1 || found[0].Effect != Lost {
			t.Errorf("%s gives %v", key, found)
		}
	}
}

func TestOnlySettingsThatNobodyReadsAreReported(t *testing.T) {
	s, err := loadKeys(t, map[string]string{
		"yarn.resourcemanager.am.max-attempts": "3",     // the manager's
		"yarn.scheduler.minimum-allocation-mb": "512",   // the policy's
		"yarn.application.classpath":           "a.jar", // a client's
		"yarn.timeline-service.enabled":        "False", // as it is anyway
		"fs.s3a.endpoint":                      "x",     // not YARN's
		"yarn.resourcemanager.zk-num-retries":  "9",     // Hadoop's machinery
		"yarn.resourcemanager.am.max-atempts":  "3",
	})
	if err != nil {
		t.Fatal(err)
	}
	reported := slices.DeleteFunc(s.Unhonoured(), func(f Finding) bool { return f.Effect == Harmless })
	if len(reported) != 1 || reported[0].Key != "yarn.resourcemanager.am.max-atempts" || reported[0].Effect != NoEffect {
		t.Errorf("got %v", reported)
	}
}

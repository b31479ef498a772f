package site

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"heddle/internal/manager/settings"
)

func TestManagerSettingsFollowHadoopsKeys(t *testing.T) {
	s, err := loadKeys(t, map[string]string{
		"yarn.admin.acl": " ops", "yarn.resourcemanager.am.max-attempts": "5", "yarn.nm.liveness-monitor.expiry-interval-ms": "30000",
		"yarn.scheduler.configuration.store.class": "file", "heddle.placement": "pack",
		"yarn.resourcemanager.nodemanager-graceful-decommission-timeout-secs": "-1",
		"net.topology.script.file.name":                                       "racks.sh",
	})
	if err != nil {
		t.Fatal(err)
	}
	got, problems := s.Manager()
	want := settings.Default()
	want.User, want.AdminACL, want.DefaultAttempts, want.MaxAttempts = got.Settings.User, " ops", 5, 5
	want.NodeExpiry, want.DecommissionTimeout, want.ReadOnlyPolicy, want.Pack = 30*time.Second, -time.Second, true, true
	if got.Settings != want || got.Topology.Script != filepath.Join(s.ConfDir, "racks.sh") || len(problems) > 0 {
		t.Errorf("got %+v, %v\nwant %+v", got, problems, want)
	}
}

func TestManagerSettingsThatCannotWorkAreNamed(t *testing.T) {
	for key, value := range map[string]string{
		"yarn.nm.liveness-monitor.expiry-interval-ms":            "500",
		"yarn.scheduler.configuration.mutation.acl-policy.class": "com.example.Policy",
		"net.topology.node.switch.mapping.impl":                  "com.example.Racks",
	} {
		s, err := loadKeys(t, map[string]string{key: value})
		if err != nil {
			t.Fatal(err)
		}
		if _, problems := s.Manager(); !strings.Contains(problems.Error(), key) {
			t.Errorf("%s=%s gave %q", key, value, problems)
		}
	}
}

func TestHostListsAreReadAfresh(t *testing.T) {
	s, err := loadKeys(t, map[string]string{"yarn.resourcemanager.nodes.exclude-path": "excluded"})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := s.ReadHosts(); err == nil {
		t.Error("a missing list is taken for an empty one")
	}
	if err := os.WriteFile(filepath.Join(s.ConfDir, "excluded"), []byte("n1"), 0o600); err != nil {
		t.Fatal(err)
	}
	if list, err := s.ReadHosts(); err != nil || len(list.Exclude) != 1 {
		t.Errorf("got %v, %v", list, err)
	}
}

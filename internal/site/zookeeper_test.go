package site

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"heddle/internal/hadoop/conf"
)

func zooKeeperSite(t *testing.T, key, value string) (Store, conf.Problems) {
	c := configOfLines("yarn.resourcemanager.", "ha.enabled=true ha.rm-ids=a,b hostname.a=127.0.0.1 hostname.b=127.0.0.2 ha.id=a cluster-id=c")
	c.Set("hadoop.zk.address", "127.0.0.1")
	c.Set(key, value)
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "yarn-site.xml"), c.XML(), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := Load(Options{ConfDir: dir})
	if err != nil {
		t.Fatal(err)
	}
	return s.Store()
}

func TestZooKeeperAddress(t *testing.T) {
	st, problems := zooKeeperSite(t, "yarn.resourcemanager.zk-address", " one:2182,\n two/hadoop/ ")
	if z := st.ZooKeeper; len(problems) > 0 || !slices.Equal(z.Servers, []string{"one:2182", "two:2181"}) || z.ElectionPath != "/hadoop/yarn-leader-election/c" {
		t.Errorf("got %+v, %v", z, problems)
	}
}

func TestBadZooKeeperKeysAreNamedWithoutTheirSecrets(t *testing.T) {
	for _, c := range [][3]string{
		{"hadoop.zk.address", "", "set hadoop.zk.address"},
		{"hadoop.zk.acl", "digest:rm:hunter2:rwx", "letters rwcda"},
		{"hadoop.zk.acl", "sasl:rm:rwcda", "only when hadoop.security.authentication is kerberos"},
		{"hadoop.zk.auth", "hunter2", "scheme:secret"},
		{"hadoop.zk.auth", "@/no/such/file", "/no/such/file"},
		{"hadoop.zk.ssl.enabled", "true", "TLS"},
		{"yarn.resourcemanager.cluster-id", "", "must be set"},
	} {
		if _, problems := zooKeeperSite(t, c[0], c[1]); !problems.HasErrors() || !strings.Contains(problems.Error(), c[2]) || strings.Contains(problems.Error(), "hunter2") {
			t.Errorf("%s=%s gives %v", c[0], c[1], problems)
		}
	}
}

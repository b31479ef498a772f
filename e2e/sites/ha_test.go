//go:build interop

package sites

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/site"
)

func kdcFolder(c *harness.Cluster) string {
	i := slices.IndexFunc(c.Env, func(pair string) bool { return strings.HasPrefix(pair, "KRB5_CONFIG=") })
	return filepath.Dir(strings.TrimPrefix(c.Env[i], "KRB5_CONFIG="))
}

func TestSitesWithHAStartOnZooKeeper(t *testing.T) {
	ensemble := harness.New(t)
	ensemble.ZooKeeper(1, nil)
	files, _ := filepath.Glob(filepath.Join(harness.Root(), "../shared/sites/*/yarn-site.xml"))
	tried := 0
	for _, file := range files {
		s, err := site.Load(site.Options{ConfDir: filepath.Dir(file)})
		if err != nil || !s.HA {
			continue
		}
		tried++
		t.Run(filepath.Base(s.ConfDir), func(t *testing.T) {
			c := moveIn(t, s.ConfDir)
			// Both managers are on this machine, so the folder has to say which this is.
			c.Set("yarn.resourcemanager.ha.id", s.Managers[0].ID,
				"yarn.resourcemanager.zk-address", ensemble.Get("hadoop.zk.address")+"/"+filepath.Base(s.ConfDir))
			for _, m := range s.Managers {
				for _, key := range []string{harness.ClientAddress, harness.SchedulerAddress, harness.TrackerAddress, harness.AdminAddress, harness.WebAddress} {
					c.Set(key+"."+m.ID, harness.FreeAddr(t))
				}
				c.Set("yarn.resourcemanager.webapp.https.address."+m.ID, harness.FreeAddr(t))
			}
			// These are clients' folders, which name no keytab.
			keytab := filepath.Join(kdcFolder(c), "HTTP.keytab")
			admin := c.Command("/usr/sbin/kadmin.local")
			admin.Stdin = fmt.Sprintf("ktadd -k %s rm/localhost\nktadd -k %[1]s nm/localhost\n", keytab)
			admin.OK()
			c.Set("yarn.resourcemanager.keytab", keytab, "yarn.nodemanager.keytab", keytab,
				"yarn.nodemanager.principal", cmp.Or(c.Get("yarn.nodemanager.principal"), c.Get("yarn.resourcemanager.principal")))
			c.Heddle("check").OK()
			c.Heddle("manager").Start().AwaitOutput("the manager is active")
			c.Heddle("agent").Start().AwaitOutput("registered with the manager")
		})
	}
	if tried < 2 {
		t.Errorf("only %d sites have high availability", tried)
	}
}

//go:build interop

package sites

import (
	"path/filepath"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/site"
)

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
			c.Heddle("check").OK()
			c.Heddle("manager").Start().AwaitOutput("the manager is active")
			c.Heddle("agent").Start().AwaitOutput("registered with the manager")
		})
	}
	if tried < 2 {
		t.Errorf("only %d sites have high availability", tried)
	}
}

//go:build interop

package secure

import (
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/auth/security"
)

func TestTheLogsOfAJobThatOutlivesItsHDFSTokenAreAggregated(t *testing.T) {
	c := newCluster(t)
	c.SetIn(harness.CoreSite, "hadoop.proxyuser.yarn.users", "alice", "hadoop.proxyuser.yarn.hosts", "127.0.0.1", "hadoop.user.group.static.mapping.overrides", "yarn=hadoop")
	c.SetIn(harness.HDFSSite, "dfs.namenode.delegation.token.max-lifetime", "12000")
	c.Set("yarn.log-aggregation-enable", "true", "yarn.nodemanager.remote-app-log-dir", "/logs", "yarn.resourcemanager.proxy-user-privileges.enabled", "true")
	c.HDFS()
	c.makeFolders(t)
	superuser := c.connector(t, security.Client, "hdfs")
	files, err := superuser.OpenAsSelf(t.Context(), &superuser.Default)
	must(t, err)
	defer files.Close()
	must(t, files.MkdirAll("/user", 0o777|fs.ModeSticky))
	manager := c.serve("manager", c.Get(harness.WebAddress))
	c.serve("agent", c.Get("yarn.nodemanager.webapp.address"))

	c.Env = append(c.Env, c.kdc.Ticket("alice"))
	job := c.DistributedShell("bash " + c.WriteFile("job.sh", "until [ -e "+c.Conf+"/finish ]; do sleep 0.1; done; echo outlived it")).Start()
	// By the second replacement, the job's own token is dead.
	job.Await("two new tokens", func() error {
		if n := strings.Count(manager.Stderr(), "got a new HDFS token"); n < 2 {
			return fmt.Errorf("there have been %d", n)
		}
		return nil
	})
	c.WriteFile("finish", "")
	job.OK()
	app := regexp.MustCompile(`application_\d+_\d+`).FindString(manager.Stderr())
	harness.Eventually(t, "the aggregated logs", func() error { return c.aggregated(t, app) })
	contains(t, "yarn logs", c.Yarn("logs", "-applicationId", app).OK(), "outlived it")
	contains(t, "the report", c.Yarn("application", "-status", app).OK(), "Log Aggregation Status : SUCCEEDED")

	// An application that brings no token is given one.
	tokenless := strings.TrimSpace(c.Heddle("run", "--detach", "--", "bash", c.WriteFile("job.sh", "until [ -e "+c.Conf+"/finish-2 ]; do sleep 0.1; done")).OK())
	manager.AwaitOutput("got a new HDFS token  app=" + tokenless)
	c.WriteFile("finish-2", "")
	harness.Eventually(t, "its aggregated logs", func() error { return c.aggregated(t, tokenless) })
}

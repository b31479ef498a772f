//go:build interop

package history

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"heddle/e2e/harness"
)

func TestHadoopsHistoryServerListsWhatRanOnHeddle(t *testing.T) {
	const timeline = "yarn.timeline-service."
	c := harness.New(t)
	kdc, web := c.Kerberos("alice"), harness.FreeAddr(t)
	c.Set(timeline+"enabled", "true", "yarn.system-metrics-publisher.enabled", "true", timeline+"generic-application-history.enabled", "true",
		timeline+"webapp.address", web, timeline+"address", harness.FreeAddr(t), timeline+"leveldb-timeline-store.path", filepath.Join(c.Dir, "timeline"),
		timeline+"principal", "hdfs/localhost@"+harness.Realm, timeline+"keytab", kdc.Keytab("hdfs"), timeline+"http-authentication.type", "kerberos",
		timeline+"http-authentication.kerberos.principal", "*", timeline+"http-authentication.kerberos.keytab", kdc.Keytab("HTTP"))
	c.SetIn(harness.CoreSite, "hadoop.http.filter.initializers", "")
	manager := c.Heddle("manager").Serve(harness.Listening(c.Get(harness.WebAddress)))
	c.Heddle("agent").Start().AwaitOutput("registered with the manager")
	c.Env = append(c.Env, kdc.Ticket("alice"))

	// The server is down while the first application runs.
	failed := strings.TrimSpace(c.Heddle("run", "--detach", "--name", "doomed", "--", "false").OK())
	manager.AwaitOutput("cannot publish to the timeline server")
	harness.Eventually(t, "the first application's end", func() error {
		return matches(c.Heddle("apps", "--all").OK(), `doomed.*(?i:failed)|(?i:failed).*doomed`)
	})
	server := c.Java("org.apache.hadoop.yarn.server.applicationhistoryservice.ApplicationHistoryServer").Serve(harness.Listening(web))

	// Hadoop's client brings a token of the server's, which the manager renews.
	c.DistributedShell("true").OK()
	server.AwaitOutput("Token renewal for identifier")

	shows := func(path, pattern string) {
		t.Helper()
		harness.Eventually(t, path, func() error {
			var answer any // decoded and encoded again, to sort its fields
			_ = json.Unmarshal([]byte(c.Command("curl", "--silent", "--negotiate", "-u", ":", "http://"+web+"/ws/v1/applicationhistory/apps"+path).OK()), &answer)
			text, _ := json.Marshal(answer)
			return matches(string(text), pattern)
		})
	}
	shell := strings.TrimSuffix(failed, "1") + "2"
	attempt := strings.Replace(shell, "application", "appattempt", 1) + "_000001"
	shows("", `"appId":"`+failed+`"[^}]*"finalAppStatus":"FAILED"[^}]*"name":"doomed"`)
	shows("", `"appId":"`+shell+`"[^}]*"appState":"FINISHED"[^}]*"finalAppStatus":"SUCCEEDED"[^}]*"queue":"root.default"[^}]*"user":"alice"`)
	shows("/"+shell+"/appattempts", `"amContainerId":"container_\w+_000001","appAttemptId":"`+attempt+`","appAttemptState":"FINISHED"`)
	shows("/"+shell+"/appattempts/"+attempt+"/containers", `("allocatedMB":1024.*"containerState":"COMPLETE".*){3}`)
	if log := manager.Stderr(); strings.Contains(log, "refused some") || strings.Contains(log, "could not renew") {
		t.Errorf("the manager says:\n%s", log)
	}
}

func matches(text, pattern string) error {
	if !regexp.MustCompile(pattern).MatchString(text) {
		return fmt.Errorf("no match for %s in %s", pattern, text)
	}
	return nil
}

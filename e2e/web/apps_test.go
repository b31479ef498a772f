//go:build interop

package web

import (
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"heddle/e2e/harness"
)

func withACLs(t *testing.T) *harness.Cluster {
	c := harness.New(t)
	c.Set("yarn.acl.enable", "true", "yarn.admin.acl", "yarn")
	c.SetScheduler("root.acl_administer_queue", " ", "root.default.acl_administer_queue", " ")
	return c
}

// loadedWhole fails the test if a script, a style or data was refused, or if the address holds a pass.
func (b *browser) loadedWhole() {
	b.t.Helper()
	for _, message := range b.takeConsole() {
		if (strings.HasPrefix(message, "exception") || strings.HasPrefix(message, "error")) && !strings.Contains(message, "favicon") {
			b.t.Error(message)
		}
	}
	if address := b.eval("location.href"); strings.Contains(address, "~") {
		b.t.Errorf("the address bar shows %s", address)
	}
}

func (b *browser) isRefused(path string) {
	b.t.Helper()
	response, err := chromedp.RunResponse(b.ctx, chromedp.Navigate(b.base+path))
	if b.must(err); response.Status != 403 {
		b.t.Errorf("%s: status %d", path, response.Status)
	}
}

func TestSparksUIOpensThroughTheProxyUnderKerberos(t *testing.T) {
	c := withACLs(t)
	kdc := c.Kerberos("alice", "bob")
	c.Heddle("manager").Serve(harness.Listening(c.Get(harness.WebAddress)))
	c.Heddle("agent").Start().AwaitOutput("registered with the manager")
	c.Env = append(c.Env, kdc.Ticket("alice"))
	job := c.PausedSpark("client", "--conf", "spark.ui.enabled=true", "--conf", "spark.ui.port=0")
	as := func(user string) *browser {
		// Chromium loads Kerberos only once a profile has met a server that asks for it.
		profile, _ := os.MkdirTemp(c.Dir, "profile")
		if err := os.WriteFile(profile+"/Local State", []byte(`{"net": {"received_http_auth_negotiate_headers": true}}`), 0o600); err != nil {
			t.Fatal(err)
		}
		return newBrowser(t, c.URL(""), chromedp.UserDataDir(profile), chromedp.Env("KRB5_CONFIG="+kdc.Config(), kdc.Ticket(user)),
			chromedp.Flag("auth-server-allowlist", "127.0.0.1"), chromedp.Flag("disable-auth-negotiate-cname-lookup", true))
	}

	b := as("alice")
	b.open("/cluster/app/" + job.AppID())
	b.click("#own-pages")
	b.shows("body", "Spark Jobs", "Completed Jobs")
	// These pages are drawn by modules, from Spark's own REST API.
	b.click("a[href$='/executors/']")
	b.shows("#active-executors-table", "driver", "Active", "stderr")
	b.loadedWhole()
	b.open("/proxy/" + job.AppID() + "/stages/stage/?id=0&attempt=0")
	b.shows("#active-tasks-table", "SUCCESS", "PROCESS_LOCAL")
	b.loadedWhole()

	as("bob").isRefused("/proxy/" + job.AppID() + "/executors/")
	job.Finish()
}

func TestFlinksUIOpensThroughTheProxyWithACLs(t *testing.T) {
	c := withACLs(t)
	c.Env = append(c.Env, "HADOOP_USER_NAME=alice")
	manager := c.Manager()
	c.Agent()
	job := c.StartFlink()
	b := newBrowser(t, c.URL(""))
	b.isRefused("/proxy/" + job.AppID + "/")
	b.takeConsole()

	b.open("/proxy/" + job.AppID + "/?user.name=alice")
	b.shows("flink-job-list", "CountUp", "RUNNING")
	b.eval(`document.querySelector("flink-job-list tbody tr.clickable").click()`)
	b.shows("flink-job-overview", "Source: Custom Source")
	b.loadedWhole()
	b.eval(`[...document.querySelectorAll("li")].find(item => item.innerText.trim() == "Job Manager").click()`)
	b.shows("flink-job-manager", "JVM Heap")
	// This tab loads an editor from further scripts.
	b.eval(`location.hash = "#/job-manager/logs"`)
	b.shows("flink-job-manager .monaco-editor", "INFO")

	// She is still known after a restart, and to the node.
	manager.Restart()
	harness.Eventually(t, "the application's containers", func() error {
		b.open("/cluster/app/" + job.AppID)
		return expect(b.text("#containers"), "running")
	})
	b.click("#containers tbody a[href*=logs]")
	b.click("a[href*='/node/containerlogs/']")
	b.shows("body", "jobmanager.log")
}

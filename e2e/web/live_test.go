//go:build interop

package web

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"heddle/e2e/harness"
)

func TestLogsFollow(t *testing.T) {
	c := harness.New(t)
	c.Up()
	goAhead := filepath.Join(c.Dir, "go-ahead")
	script := `echo '<b>first</b>'; until [ -e "$0" ]; do sleep 0.1; done; echo second`
	id := strings.TrimSpace(c.Heddle("run", "--detach", "--", "sh", "-c", script, goAhead).OK())
	b := newBrowser(t, c.URL(""))
	b.open("/cluster/app/" + id)
	b.shows("#containers tbody tr:nth-child(2)", "running")
	logs := b.eval(`document.querySelector("#containers tbody tr:nth-child(2) a[href*=logs]").pathname`)
	harness.Eventually(t, "the container's files", func() error {
		b.open(logs + "?file=stdout")
		return expect(b.text("main"), "stderr")
	})
	b.shows("#log", "<b>first</b>")
	b.must(os.WriteFile(goAhead, nil, 0o644))
	b.shows("#log", "<b>first</b> second")
	b.shows("#log-state", "ended")
	b.look("logs")
}

//go:build linux

package agent_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	. "heddle/internal/agent/agenttest"
	"heddle/internal/hadoop/yarnid"
)

func TestAnUploadThatFailsMidwayIsTriedAgain(t *testing.T) {
	t.Parallel()
	var uploads, renames atomic.Int32
	hdfs := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		switch op := request.URL.Query().Get("op"); {
		case op == "CREATE":
			http.Redirect(w, request, "http://"+request.Host+"/datanode", http.StatusTemporaryRedirect)
		case op == "RENAME":
			renames.Add(1)
		case op == "" && uploads.Add(1) == 1:
			http.Error(w, "restarting", http.StatusServiceUnavailable)
		}
	}))
	defer hdfs.Close()
	r := New(t, "yarn.log-aggregation-enable", "true", "yarn.nodemanager.remote-app-log-dir", "webhdfs://"+hdfs.Listener.Addr().String()+"/logs")
	app := r.App("alice")
	app.Start(Job{Script: "echo words"}).Ends(0)
	app.Finish()
	r.Eventually("the logs to leave the node", func() bool { return !Exists(filepath.Join(r.Settings.LogDirs[0], app.ID.String())) })
	if uploads.Load() != 2 || renames.Load() != 1 {
		t.Errorf("there were %d uploads and %d renames", uploads.Load(), renames.Load())
	}
	r.Contains(r.Logged(), "cannot aggregate the logs yet")
}

func TestARootAgentFollowsNoLinkInTheArchiveWithItsOwnRights(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("only root can run containers as other users")
	}
	r := New(t, "yarn.nodemanager.container-executor.class", "org.apache.hadoop.yarn.server.nodemanager.LinuxContainerExecutor",
		"yarn.log-aggregation-enable", "true", "yarn.nodemanager.remote-app-log-dir", "DIR/remote")
	private := filepath.Dir(r.Write("private/secret-name", "not a log"))
	r.Must(os.Chmod(private, 0o700))
	forgotten := yarnid.App{ClusterTime: 1e12, Seq: 1}
	link := r.Dir + "/remote/alice/bucket-logs-tfile/0001/" + forgotten.String()
	r.Must(os.MkdirAll(filepath.Dir(link), 0o755))
	r.Must(os.Symlink(private, link))

	_, answer := r.Get("/api/v1/apps/" + forgotten.String() + "/logs?aggregated=true&user.name=alice")
	if r.Contains(answer, "permission denied"); strings.Contains(answer, "secret-name") {
		t.Errorf("the agent read the private folder: %s", answer)
	}
}

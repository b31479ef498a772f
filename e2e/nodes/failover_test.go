//go:build interop

package nodes

import (
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/agent/agenttest"
	"heddle/internal/auth/security"
	"heddle/internal/hadoop/conf"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnpb"
)

// nameService starts an HDFS called "ha" whose two NameNodes stand by, and returns
// its hdfs-site.xml and a function that changes a NameNode's state.
func nameService(t *testing.T) (keys map[string]string, become func(id, state string)) {
	c := harness.New(t)
	keys = map[string]string{
		"dfs.nameservices": "ha", "dfs.ha.namenodes.ha": "first,second", "dfs.replication": "1",
		"dfs.namenode.shared.edits.dir": "file://" + c.Dir + "/edits", "dfs.datanode.data.dir": "file://" + c.Dir + "/data",
		"dfs.datanode.address": harness.FreeAddr(t), "dfs.datanode.http.address": harness.FreeAddr(t), "dfs.datanode.ipc.address": harness.FreeAddr(t),
		"dfs.datanode.hostname": "localhost", "dfs.heartbeat.interval": "1", "dfs.permissions.enabled": "false",
		"dfs.namenode.state.context.enabled": "true", "dfs.namenode.delegation.token.always-use": "true",
		"dfs.client.failover.proxy.provider.ha": "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider",
	}
	for _, id := range []string{"first", "second"} {
		keys["dfs.namenode.rpc-address.ha."+id], keys["dfs.namenode.http-address.ha."+id] = harness.FreeAddr(t), harness.FreeAddr(t)
		keys["dfs.namenode.name.dir.ha."+id] = "file://" + filepath.Join(c.Dir, id)
	}
	for key, value := range keys {
		c.SetIn(harness.HDFSSite, key, value)
	}
	c.SetIn(harness.CoreSite, "fs.defaultFS", "hdfs://ha")
	for _, dir := range []string{c.Dir + "/edits", c.Conf + "/webapps/hdfs", c.Conf + "/webapps/datanode", c.Conf + "/webapps/static"} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	c.Program(filepath.Join(harness.Root(), "e2e/nodes/testdata/NameService.java"), c.Dir).Serve(harness.Exists(c.Dir + "/ready"))
	return keys, func(id, state string) {
		client := ipc.NewClient(ipc.ClientConfig{Addresses: []string{keys["dfs.namenode.rpc-address.ha."+id]}, Protocol: "org.apache.hadoop.ha.HAServiceProtocol", Login: ipc.Login{User: "hdfs"}})
		defer client.Close()
		// The three transitions have messages of one shape.
		request := &yarnpb.TransitionToActiveRequestProto{ReqInfo: &yarnpb.HAStateChangeRequestInfoProto{ReqSource: yarnpb.HARequestSource_REQUEST_BY_USER.Enum()}}
		if err := client.Call(t.Context(), "transitionTo"+state, request, &yarnpb.TransitionToActiveResponseProto{}); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAnAgentWaitsOutAFailoverOfHDFSAndPassesAnObserver(t *testing.T) {
	keys, become := nameService(t)
	become("first", "Observer")
	become("second", "Active")
	r := agenttest.Prepare(t, "yarn.log-aggregation-enable", "true", "yarn.nodemanager.remote-app-log-dir", "hdfs://ha/logs")
	keys["dfs.client.failover.sleep.max.millis"], keys["dfs.client.failover.max.attempts"] = "200", "1000"
	keys["dfs.http.client.failover.sleep.max.millis"], keys["dfs.http.client.failover.max.attempts"] = "200", "1000"
	r.Write("conf/hdfs-site.xml", string(conf.FromMap(keys).XML()))
	r.Start()
	connector, problems := r.Settings.Site.DFS(security.Simple("yarn"))
	r.Must(problems.Err())

	// With the Observer listed first, each scheme writes, and renews a token.
	files := map[string]*yarnpb.LocalResourceProto{}
	for scheme, kind := range map[string]string{"hdfs": "HDFS_DELEGATION_TOKEN", "webhdfs": "WEBHDFS+delegation"} {
		remote, err := connector.Open(t.Context(), &url.URL{Scheme: scheme, Host: "ha"}, "alice", token.Credentials{})
		r.Must(err)
		defer remote.Close()
		file, err := remote.Create("/"+scheme, 0o644)
		r.Must(err)
		_, err = io.WriteString(file, scheme+"\n")
		r.Must(err)
		r.Must(file.Close())
		info, err := remote.Stat("/" + scheme)
		r.Must(err)
		files[scheme] = &yarnpb.LocalResourceProto{
			Resource: &yarnpb.URLProto{Scheme: &scheme, Host: new("ha"), Port: new(int32(-1)), File: new("/" + scheme)}, Timestamp: new(info.ModTime().UnixMilli()),
			Type: yarnpb.LocalResourceTypeProto_FILE.Enum(), Visibility: yarnpb.LocalResourceVisibilityProto_APPLICATION.Enum(),
		}

		var issued struct{ Token struct{ URLString string } }
		r.Must(harness.GetJSON(fmt.Sprintf("http://%s/webhdfs/v1/?op=GETDELEGATIONTOKEN&user.name=alice&renewer=yarn&kind=%s&service=ha-%s:ha",
			keys["dfs.namenode.http-address.ha.second"], kind, scheme), &issued))
		held, err := token.Decode(issued.Token.URLString)
		r.Must(err)
		_, err = connector.Renew(t.Context(), held)
		r.Must(err)
	}

	ended := r.App("alice")
	before := ended.Start(agenttest.Job{Script: "echo before"})
	before.Ends(0)
	become("first", "Standby")
	become("second", "Standby")
	during := r.App("alice").Start(agenttest.Job{Script: "cat hdfs webhdfs", Files: files})
	ended.Finish()
	// The agent's own calls have been refused by the time that these have.
	connector.Failover.Max = 10
	_, err := connector.Renew(t.Context(), token.Token{Kind: "HDFS_DELEGATION_TOKEN", Service: "ha-hdfs:ha"})
	r.Contains(fmt.Sprint(err), "no NameNode of ha is active, after 11 tries", "standby")
	become("first", "Active")

	during.Ends(0)
	r.Contains(during.Stdout(), "hdfs\nwebhdfs\n")
	r.Eventually("the logs to be aggregated", func() bool {
		_, listing := r.Get("/api/v1/apps/" + ended.ID.String() + "/logs?aggregated=true&user.name=alice")
		return strings.Contains(listing, before.ID.String())
	})
	r.Contains(before.Stdout(), "before")
}

//go:build interop

package nodes

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/agent/agenttest"
	"heddle/internal/agent/node"
	"heddle/internal/hadoop/conf"
	"heddle/internal/hadoop/yarnpb"
)

// checkLocalization reads /words in each way that an agent can reach HDFS.
func checkLocalization(t *testing.T, c *harness.Cluster) {
	rpc, web := c.GetIn(harness.HDFSSite, "dfs.namenode.rpc-address"), c.GetIn(harness.HDFSSite, "dfs.namenode.http-address")
	r := agenttest.Prepare(t)
	// The name service's first NameNode is down.
	r.Write("conf/hdfs-site.xml", string(conf.FromMap(map[string]string{
		"dfs.nameservices": "ha", "dfs.ha.namenodes.ha": "down,up",
		"dfs.namenode.rpc-address.ha.down": harness.FreeAddr(t), "dfs.namenode.rpc-address.ha.up": rpc,
	}).XML()))
	// Only Hadoop's own code knows viewfs, so that scheme goes through "hadoop fs".
	shell := strings.Join(c.FS("-Dfs.viewfs.mounttable.view.link./words=hdfs://"+rpc+"/words").Args, "' '")
	t.Setenv("PATH", filepath.Dir(r.Write("bin/hadoop", "#!/bin/sh\nshift\nexec '"+shell+"' \"$@\"\n"))+":"+os.Getenv("PATH"))
	r.Start()

	resource := func(scheme, address, path string, visibility yarnpb.LocalResourceVisibilityProto) *yarnpb.LocalResourceProto {
		var status struct {
			FileStatus struct{ ModificationTime int64 }
		}
		r.Must(harness.GetJSON(webHDFS(c, path, "GETFILESTATUS"), &status))
		url := &yarnpb.URLProto{Scheme: &scheme, Host: &address, Port: new(int32(-1)), File: &path}
		if host, port, err := net.SplitHostPort(address); err == nil {
			number, _ := strconv.Atoi(port)
			url.Host, url.Port = &host, new(int32(number))
		}
		return &yarnpb.LocalResourceProto{Resource: url, Timestamp: &status.FileStatus.ModificationTime, Type: yarnpb.LocalResourceTypeProto_FILE.Enum(), Visibility: &visibility}
	}
	const public, private = yarnpb.LocalResourceVisibilityProto_PUBLIC, yarnpb.LocalResourceVisibilityProto_PRIVATE
	app := r.App("alice")
	app.Start(agenttest.Job{
		Script: fmt.Sprintf("set -e; for copy in rpc service/a web/b view; do cmp $copy %s/words/a; done", c.Dir),
		Files: map[string]*yarnpb.LocalResourceProto{
			"rpc": resource("hdfs", rpc, "/words/a", public), "service": resource("hdfs", "ha", "/words", private),
			"web": resource("webhdfs", web, "/words", public), "view": resource("viewfs", "view", "/words/b", private),
		},
	}).Ends(0)

	gone := resource("hdfs", rpc, "/words/a", private)
	gone.Resource.File = new("/words/gone")
	r.Contains(app.Start(agenttest.Job{Files: map[string]*yarnpb.LocalResourceProto{"gone": gone}}).Ends(node.NotLaunched), "hdfs://"+rpc+"/words/gone", "not exist")
	r.FinishAll()
}

//go:build interop

package secure

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"heddle/e2e/harness"
	"heddle/internal/auth/security"
	"heddle/internal/hadoop/dfs"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
)

func (c cluster) connector(t *testing.T, role security.Role, user string) *dfs.Connector {
	t.Helper()
	s, provider := c.login(t, role, user)
	connector, problems := s.DFS(provider)
	must(t, problems.Err())
	return connector
}

// makeFolders makes the folders in which every user may write.
func (c cluster) makeFolders(t *testing.T) {
	c.Command("kinit", "-kt", c.kdc.Keytab("hdfs"), "hdfs/localhost").With(c.kdc.Ticket("hdfs")).OK()
	connector := c.connector(t, security.Client, "hdfs")
	files, err := connector.OpenAsSelf(t.Context(), &connector.Default)
	must(t, err)
	defer files.Close()
	for _, dir := range []string{"/files", "/staging", "/logs"} {
		must(t, files.MkdirAll(dir, 0o777|fs.ModeSticky))
	}
	// The agents read aggregated logs as members of the folder's group.
	chgrp := "http://" + c.GetIn(harness.HDFSSite, "dfs.namenode.http-address") + "/webhdfs/v1/logs?op=SETOWNER&group=hadoop"
	c.as("hdfs", c.Command("curl", "--silent", "--fail", "--negotiate", "-u", ":", "-X", "PUT", chgrp)).OK()
}

// hdfsToken asks the NameNode for a token of alice's that the manager may renew.
func (c cluster) hdfsToken(t *testing.T, kind, service string) token.Token {
	connector := c.connector(t, security.Client, "alice")
	nameNode := ipc.NewClient(ipc.ClientConfig{
		Addresses: []string{connector.Default.Host}, Protocol: "org.apache.hadoop.hdfs.protocol.ClientProtocol", Login: connector.Login,
	})
	defer nameNode.Close()
	var response yarnpb.GetDelegationTokenResponseProto
	must(t, nameNode.Call(t.Context(), "getDelegationToken", &yarnpb.GetDelegationTokenRequestProto{Renewer: new("yarn")}, &response))
	issued := token.FromProto(response.Token)
	issued.Kind, issued.Service = kind, service
	return issued
}

// testFiles uses each way into HDFS as an agent and a manager would. Its name
// service lists a NameNode that is down before the real one.
func (c cluster) testFiles(t *testing.T) {
	rpc, web := c.GetIn(harness.HDFSSite, "dfs.namenode.rpc-address"), c.GetIn(harness.HDFSSite, "dfs.namenode.http-address")
	for _, way := range []struct{ protection, url, kind, service string }{
		{"authentication", "hdfs://" + rpc, "HDFS_DELEGATION_TOKEN", rpc},
		{"integrity", "hdfs://pair", "HDFS_DELEGATION_TOKEN", "ha-hdfs:pair"},
		{"privacy", "hdfs:/", "HDFS_DELEGATION_TOKEN", rpc},
		{"privacy", "webhdfs://pair", "WEBHDFS delegation", "ha-webhdfs:pair"},
	} {
		t.Run(way.protection+" "+way.service, func(t *testing.T) {
			c := c.at(way.protection)
			c.SetIn(harness.HDFSSite, "dfs.nameservices", "pair", "dfs.ha.namenodes.pair", "down,up",
				"dfs.namenode.rpc-address.pair.down", harness.FreeAddr(t), "dfs.namenode.rpc-address.pair.up", rpc,
				"dfs.namenode.http-address.pair.down", harness.FreeAddr(t), "dfs.namenode.http-address.pair.up", web)
			u, _ := url.Parse(way.url)
			issued, agent, manager := c.hdfsToken(t, way.kind, way.service), c.connector(t, security.Agent, ""), c.connector(t, security.Manager, "")
			if _, err := agent.Open(t.Context(), u, "alice", token.Credentials{}); err == nil {
				t.Error("the agent opened HDFS for an application without a token")
			}
			stat := func() error {
				return withFiles(t, agent, u, issued, func(files dfs.FS) error { _, err := files.Stat("/"); return err })
			}
			must(t, withFiles(t, agent, u, issued, func(files dfs.FS) error { exercise(t, files); return nil }))
			if expiry, err := manager.Renew(t.Context(), issued); err != nil || time.Until(expiry) < 23*time.Hour {
				t.Errorf("the token was renewed until %v, with error %v", expiry, err)
			}
			must(t, stat())
			must(t, manager.Cancel(t.Context(), issued))
			if err := stat(); err == nil || strings.Contains(err.Error(), issued.Encode()) {
				t.Errorf("with a cancelled token, the error is %v", err)
			}
		})
	}
}

func withFiles(t *testing.T, connector *dfs.Connector, u *url.URL, issued token.Token, use func(dfs.FS) error) error {
	files, err := connector.Open(t.Context(), u, "alice", token.Credentials{Tokens: map[string]token.Token{"": issued}})
	if err != nil {
		return err
	}
	defer files.Close()
	return use(files)
}

func exercise(t *testing.T, files dfs.FS) {
	const dir, name = "/files/a b+c", "/files/a b+c/é&?.log"
	content := bytes.Repeat([]byte("0123456789"), 50_000)
	must(t, files.MkdirAll(dir, 0o750))
	w, err := files.Create(name+".tmp", 0o640)
	must(t, err)
	_, err = w.Write(content)
	must(t, errors.Join(err, w.Close(), files.Rename(name+".tmp", name)))

	listed, err := files.ReadDir(dir)
	must(t, err)
	if len(listed) != 1 || listed[0].Name() != filepath.Base(name) || listed[0].Size() != int64(len(content)) ||
		listed[0].Mode() != 0o640 || time.Since(listed[0].ModTime()).Abs() > time.Hour {
		t.Errorf("the folder holds %v", listed)
	}
	r, err := files.Open(name)
	must(t, err)
	for _, offset := range []int{400_003, 0} {
		_, err := r.Seek(int64(offset), io.SeekStart)
		must(t, err)
		if got, err := io.ReadAll(r); err != nil || !bytes.Equal(got, content[offset:]) {
			t.Errorf("from %d, read %d bytes with error %v", offset, len(got), err)
		}
	}
	must(t, errors.Join(r.Close(), files.RemoveAll(dir)))
	if _, err := files.Stat(name); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a removed file gives %v", err)
	}
	if err := files.MkdirAll("/not-hers", 0o700); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("a folder where alice has no rights gives %v", err)
	}
}

// aggregated reports whether the agent has put alice's logs in HDFS.
func (c cluster) aggregated(t *testing.T, app string) error {
	connector := c.connector(t, security.Client, "alice")
	files, err := connector.OpenAsSelf(t.Context(), &connector.Default)
	must(t, err)
	defer files.Close()
	id, err := yarnid.ParseApp(app)
	must(t, err)
	listed, err := files.ReadDir(fmt.Sprintf("/logs/alice/bucket-logs-tfile/%04d/%s", id.Seq, id))
	if err == nil && (len(listed) == 0 || strings.HasSuffix(listed[0].Name(), ".tmp")) {
		return errors.New("the folder has no finished file")
	}
	return err
}

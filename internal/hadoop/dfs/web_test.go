package dfs

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/token"
)

func nameNode(t *testing.T, handle http.HandlerFunc) string {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestWebHDFSFailsOverAndNoticesAShortFile(t *testing.T) {
	standby := nameNode(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"RemoteException":{"javaClassName":"org.apache.hadoop.ipc.StandbyException","message":"no"}}`, http.StatusForbidden)
	})
	active := nameNode(t, func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("op") == "GETFILESTATUS" {
			fmt.Fprint(w, `{"FileStatus":{"length":10}}`)
		} else {
			fmt.Fprint(w, r.FormValue("user.name"))
		}
	})
	c := Connector{NameNodes: map[string][]string{"webhdfs://pair": {standby, active}}, PlainTransport: http.DefaultTransport}
	files, err := c.Open(t.Context(), &url.URL{Scheme: "webhdfs", Host: "pair"}, "ann", token.Credentials{})
	if err != nil {
		t.Fatal(err)
	}
	file, err := files.Open("/f")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if content, err := io.ReadAll(file); string(content) != "ann" || err == nil {
		t.Errorf("three of ten bytes were read as %q, with error %v", content, err)
	}
}

func TestATokenGoesOnlyToItsOwnFileSystem(t *testing.T) {
	other := nameNode(t, func(http.ResponseWriter, *http.Request) { t.Error("the other file system was called") })
	c := Connector{Login: ipc.Login{RefuseSimple: true}, PlainTransport: http.DefaultTransport}
	held := token.Credentials{Tokens: map[string]token.Token{"": {Kind: "WEBHDFS delegation", Service: "ha-webhdfs:pair"}}}
	_, err := c.Open(t.Context(), &url.URL{Scheme: "webhdfs", Host: other}, "ann", held)
	if err == nil || !strings.Contains(err.Error(), "has no WEBHDFS delegation for webhdfs://"+other) {
		t.Errorf("got %v", err)
	}
}

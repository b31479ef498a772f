package dfs

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnpb"
)

func TestARenewalTakesNoLargeAnswer(t *testing.T) {
	padding := strings.Repeat("x", maxAnswer)
	web := nameNode(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"long":1,"more":%q}`, padding) })
	server := ipc.NewServer(ipc.ServerConfig{})
	defer server.Close()
	ipc.Handle(server, nameNodeProtocol, "renewDelegationToken", func(*ipc.Conn, *yarnpb.RenewDelegationTokenRequestProto) (*yarnpb.RenewDelegationTokenResponseProto, error) {
		return nil, ipc.InvalidToken.Errorf("%s", padding)
	})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = server.Serve(listener) }()

	c := Connector{Login: ipc.Login{User: "yarn"}, Transport: http.DefaultTransport}
	for want, held := range map[string]token.Token{
		"too large": {Kind: "WEBHDFS delegation", Service: web},
		"oversized": {Kind: "HDFS_DELEGATION_TOKEN", Service: listener.Addr().String()},
	} {
		if _, err := c.Renew(t.Context(), held); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("renewing the %s gave %.200s; want %q", held, fmt.Sprint(err), want)
		}
	}
}

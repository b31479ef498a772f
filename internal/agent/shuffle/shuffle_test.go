package shuffle

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnid"
)

func sign(secret, text string) string {
	return base64.StdEncoding.EncodeToString(token.Key{Secret: []byte(secret)}.Password([]byte(text)))
}

func TestFetch(t *testing.T) {
	dir := t.TempDir()
	output := filepath.Join(dir, "output", "attempt_a")
	index, _ := binary.Append(nil, binary.BigEndian, []int64{0, 9, 3, 3, 8, 4, 5, 1, 99, 0})
	service := New(func(_ yarnid.App, path string) (*os.File, error) { return os.Open(filepath.Join(dir, path)) }, slog.New(slog.DiscardHandler))
	data := token.Token{Password: []byte("key")}.Marshal()
	if err := errors.Join(
		os.MkdirAll(output, 0o700),
		os.WriteFile(output+"/file.out", []byte("onefour"), 0o600),
		os.WriteFile(output+"/file.out.index", index, 0o600),
		service.AddApp(yarnid.App{ClusterTime: 7, Seq: 1}, data),
		service.AddApp(yarnid.App{ClusterTime: 7, Seq: 2}, data),
	); err != nil {
		t.Fatal(err)
	}
	service.RemoveApp(yarnid.App{ClusterTime: 7, Seq: 2})
	server := httptest.NewServer(service)
	defer server.Close()
	port := server.URL[strings.LastIndexByte(server.URL, ':')+1:]

	for _, c := range []struct {
		query, secret string
		status        int
		body          string
	}{
		{"job=job_7_0001&reduce=1&map=attempt_a,attempt_a", "key", 200, strings.Repeat("\x09attempt_a\x04\x08\x01four", 2)},
		{"job=job_7_0001&reduce=0&map=attempt_a", "guess", 401, "not signed"},
		{"job=job_7_0002&reduce=0&map=attempt_a", "key", 401, "not signed"},
		{"job=job_7_0001&reduce=0&map=attempt_a/../../x", "key", 400, "not the id of a map's attempt"},
		{"job=job_7_0001&reduce=-1&map=attempt_a", "key", 400, "not the number"},
		{"job=job_7_0001&reduce=0&map=attempt_a,attempt_b", "key", 500, "the output of attempt_b"},
		{"job=job_7_0001&reduce=2&map=attempt_a", "key", 500, "points outside"},
		{"job=job_7_0001&reduce=3&map=attempt_a", "key", 500, "no record for reducer 3"},
	} {
		request, _ := http.NewRequest(http.MethodGet, server.URL+"/mapOutput?"+c.query, nil)
		hash := sign(c.secret, port+"/mapOutput?"+c.query)
		request.Header = http.Header{"name": {"mapreduce"}, "version": {"1.0.0"}, "UrlHash": {hash}}
		response, err := server.Client().Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if err != nil || response.StatusCode != c.status || !strings.Contains(string(body), c.body) {
			t.Errorf("%s gave %s, %q and %v; want %d and %q", c.query, response.Status, body, err, c.status, c.body)
		}
		if proved := response.Header.Get("ReplyHash") == sign("key", hash); proved != (c.status == 200 || c.status == 500) {
			t.Errorf("%s gave the ReplyHash %q", c.query, response.Header.Get("ReplyHash"))
		}
	}
}

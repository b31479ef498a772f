// Package servertest runs a real manager behind a real front, with nodes and
// masters that a test plays by calling the loop.
package servertest

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"heddle/internal/api/server"
	"heddle/internal/auth/security"
	"heddle/internal/hadoop/conf"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/ledger"
	"heddle/internal/manager"
	"heddle/internal/manager/loop"
	"heddle/internal/manager/settings"
	"heddle/internal/manager/store"
	"heddle/internal/policy"
	"heddle/internal/resource"
	"heddle/internal/site"
)

// Admin runs the manager, and is its only administrator once ACLs are on.
const Admin = "yarn"

// Types are those of every test cluster that counts more than memory.
var Types = resource.Types{{Name: resource.MemoryName, Unit: "Mi"}, {Name: resource.VCoresName}, {Name: resource.GPUName}}

// A Cluster is a manager and its HTTP server. Both stop when the test ends.
type Cluster struct {
	T      testing.TB
	Loop   *loop.Loop
	Server *server.Server
	URL    string
	// Leader, once set, makes the front a standby of the manager at that URL.
	Leader atomic.Pointer[string]

	launches launches
}

// New starts a cluster with no nodes. Each line of keys is "key=value", of
// the site if the key starts with "yarn.", and otherwise of the policy.
func New(t testing.TB, keys string, partitions ...string) *Cluster {
	t.Helper()
	c := &Cluster{T: t}
	file := readSettings(keys)
	config := loop.Config{
		Settings: settings.Default(), Store: store.NewMemory(), Masters: &c.launches,
		ReadPolicy: func() (loop.PolicyFile, error) { return file, nil },
	}
	config.Settings.User, config.Settings.MasterExpiry, config.Settings.GrantExpiry = Admin, time.Hour, time.Hour
	if acl, ok := file.Site.Config.Lookup("yarn.admin.acl"); ok {
		config.Settings.AdminACL = acl.Value
	}
	class, _ := file.Site.Config.Lookup("yarn.scheduler.configuration.store.class")
	_, config.Settings.QueueAdminsEdit = file.Site.Config.Lookup("yarn.scheduler.configuration.mutation.acl-policy.class")
	config.Settings.ReadOnlyPolicy = class.Value == "file"
	for _, name := range partitions {
		config.Partitions = append(config.Partitions, manager.Partition{Name: name, Exclusive: true})
	}
	var err error
	config.Ledger, err = ledger.Open(settings.Ledger{Path: filepath.Join(t.TempDir(), "ledger.db"), Retention: 24 * time.Hour}, slog.New(slog.DiscardHandler))
	c.Must(err)
	ctx, cancel := context.WithCancel(context.Background())
	var writing sync.WaitGroup
	writing.Go(func() { config.Ledger.Run(ctx) })
	t.Cleanup(writing.Wait)
	t.Cleanup(cancel)
	c.Loop, err = loop.Start(context.Background(), config)
	c.Must(err)
	t.Cleanup(c.Loop.Close)
	t.Cleanup(config.Ledger.Follow(c.Loop))

	apis, problems := (&site.Site{Config: file.Site.Config}).API()
	c.Must(problems.Err())
	web := httptest.NewUnstartedServer(nil)
	c.Server = server.New(server.Config{
		Active: c.active, Leader: func() string { return *c.Leader.Load() }, Security: security.Simple(Admin),
		Address: web.Listener.Addr().String(), Settings: file.Site.Config, Restrictions: apis.Restrictions,
	})
	web.Config.Handler = c.Server
	web.Start()
	t.Cleanup(web.Close)
	c.URL = web.URL
	return c
}

func (c *Cluster) active() *loop.Loop {
	if c.Leader.Load() != nil {
		return nil
	}
	return c.Loop
}

func readSettings(keys string) loop.PolicyFile {
	file := loop.PolicyFile{Document: conf.New(), Site: policy.Site{Types: Types, Config: conf.FromMap(map[string]string{
		"yarn.scheduler.maximum-allocation-mb": "131072", "yarn.scheduler.maximum-allocation-vcores": "32",
	})}}
	if strings.Contains(keys, "DefaultResourceCalculator") {
		file.Site.Types = resource.Basic() // it cannot count GPUs
	}
	for i, line := range strings.Split("resource-calculator="+policy.DominantCalculator+"\n"+keys, "\n") {
		switch key, value, ok := strings.Cut(strings.TrimLeft(line, "\t"), "="); {
		case ok && strings.HasPrefix(key, "yarn."):
			file.Site.Config.Set(key, value)
		case ok:
			file.Document.Put(conf.Property{
				Key: policy.Prefix + key, Value: value, Source: conf.Source{File: "capacity-scheduler.xml", Line: i + 1},
			})
		}
	}
	return file
}

// Must ends the test if err is not nil.
func (c *Cluster) Must(err error) {
	c.T.Helper()
	if err != nil {
		c.T.Fatal(err)
	}
}

// AddNode registers the node host:8041.
func (c *Cluster) AddNode(host, partition string, total resource.Vector) {
	c.T.Helper()
	c.Register(manager.NodeRegistration{Host: host, Port: 8041, HTTPPort: 8042, Total: total, Partition: &partition})
}

// Register registers a node.
func (c *Cluster) Register(node manager.NodeRegistration) {
	c.T.Helper()
	node.Version = "0.1.0"
	orders, err := c.Loop.RegisterNode(node)
	if c.Must(err); orders.Action != manager.NodeNormal {
		c.T.Fatal(orders.Message)
	}
}

// A Response is an answer that was read in full.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

func (r Response) String() string { return fmt.Sprintf("%d %.2000s", r.Status, r.Body) }

// Do sends a request such as "GET /cluster", with headers as names and values.
// It follows no redirect.
func (c *Cluster) Do(request, body string, headers ...string) Response {
	c.T.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequest(method, c.URL+path, strings.NewReader(body))
	c.Must(err)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Host = r.Header.Get("Host")
	response, err := http.DefaultTransport.RoundTrip(r)
	c.Must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	c.Must(err)
	return Response{response.StatusCode, response.Header, string(text)}
}

// Get returns the body at a path, which must answer 200.
func (c *Cluster) Get(path string) string {
	c.T.Helper()
	response := c.Do("GET "+path, "")
	if response.Status != http.StatusOK {
		c.T.Fatalf("GET %s: %s", path, response)
	}
	return response.Body
}

// launches keeps the masters that the manager wants started.
type launches struct{ byApp sync.Map }

func (l *launches) of(app yarnid.App) chan manager.Launch {
	waiting, _ := l.byApp.LoadOrStore(app, make(chan manager.Launch, settings.Default().MaxAttempts))
	launches, _ := waiting.(chan manager.Launch)
	return launches
}

func (l *launches) Launch(launch manager.Launch) { l.of(launch.Container.ID.Attempt.App) <- launch }

func (*launches) Accepted(yarnid.App, string, []byte) {}
func (*launches) Abandon(yarnid.Attempt)              {}
func (*launches) Finished(yarnid.App)                 {}

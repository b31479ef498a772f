//go:build interop

package takeover

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"heddle/e2e/fake"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/hadoop/zk"
	"heddle/internal/manager/record"
	"heddle/internal/manager/settings"
	"heddle/internal/manager/store"
	"heddle/internal/manager/store/storetest"
	"heddle/internal/manager/store/zookeeper"
	"heddle/internal/resource"
)

// These need ZooKeeper alone, and each has paths of its own in it.
func TestStore(t *testing.T) {
	shared := newCluster(t)
	shared.ZooKeeper(1, nil)
	server := shared.Get("hadoop.zk.address")
	for name, test := range map[string]func(t *testing.T, address string){
		"lost": lostRepliesAndRequests, "expiry": expiredSessionWritesNothing, "buffer": serversWithSmallerBuffers, "large": largeSubmissions,
		"restore": restoringTwice, "policy": aChangedFileDoesNotReplaceTheStoredPolicy,
	} {
		t.Run(name, func(t *testing.T) { test(t, server+"/"+name) })
	}
}

// A link carries connections to ZooKeeper, and loses what it is told to.
type link struct {
	// loseRequest and loseReply cut the connection at the next request that holds marker.
	loseRequest, loseReply, dead atomic.Bool
}

const marker = "marked"

func (l *link) open(t *testing.T, to string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go l.carry(near, to)
		}
	}()
	return listener.Addr().String()
}

func (l *link) carry(near net.Conn, to string) {
	defer near.Close()
	far, err := net.Dial("tcp", to)
	if err != nil {
		return
	}
	replied := make(chan struct{})
	go func() {
		defer close(replied)
		_, _ = io.Copy(near, far)
		_ = near.Close()
	}()
	defer far.Close()
	for !l.dead.Load() {
		packet := make([]byte, 4)
		if _, err := io.ReadFull(near, packet); err != nil {
			return
		}
		packet = append(packet, make([]byte, binary.BigEndian.Uint32(packet))...)
		_, err := io.ReadFull(near, packet[4:])
		marked := bytes.Contains(packet, []byte(marker))
		if err != nil || marked && l.loseRequest.Swap(false) {
			return
		}
		if marked && l.loseReply.Swap(false) {
			_ = near.Close()
			_, _ = far.Write(packet)
			<-replied // the server has answered, so it has applied the request
			return
		}
		_, _ = far.Write(packet)
	}
}

func lead(t *testing.T, address string, l *link, maxBytes int) store.Term {
	server, root, _ := strings.Cut(address, "/")
	open := []zk.ACL{{Scheme: "world", ID: "anyone", Rights: 31}}
	// With a root that all may write to, only heddle's own fences hold.
	election := zookeeper.New(zookeeper.Config{ZooKeeper: settings.ZooKeeper{
		Servers: []string{l.open(t, server)}, Timeout: 5 * time.Second, ACL: open, RootACL: open,
		ElectionPath: "/" + root + "/election", StorePath: "/" + root + "/store", MaxBytes: maxBytes,
	}})
	term, err := election.Campaign(t.Context(), store.Member{ID: "rm"}, slog.New(slog.DiscardHandler))
	must(t, err)
	t.Cleanup(func() { _ = term.Close() })
	return term
}

func queue(key string, value []byte) store.Write {
	return store.Write{Kind: record.KindQueue, Key: key, Value: value}
}

func holds(t *testing.T, s store.Store, want ...store.Record) {
	t.Helper()
	storetest.Holds(t, s, append(want, record.Encode(record.KindTerm, record.OnlyKey, record.Term{Epoch: 7})))
}

var seventhTerm = record.Encode(record.KindTerm, record.OnlyKey, record.Term{Epoch: 7})

func lostRepliesAndRequests(t *testing.T, address string) {
	l := new(link)
	term := lead(t, address, l, 1<<20)
	for i, fault := range []*atomic.Bool{&l.loseReply, &l.loseRequest, &l.loseReply} {
		fault.Store(true)
		must(t, term.Commit(t.Context(), []store.Write{seventhTerm, queue(fmt.Sprint(i), []byte(marker)), queue(fmt.Sprint(i-1), nil)}))
		if fault.Load() {
			t.Fatal("nothing was lost")
		}
	}
	must(t, term.Close())
	holds(t, lead(t, address, l, 1<<20), queue("2", []byte(marker)))
}

func expiredSessionWritesNothing(t *testing.T, address string) {
	l := new(link)
	old := lead(t, address, l, 1<<20)
	must(t, old.Commit(t.Context(), []store.Write{seventhTerm}))
	l.dead.Store(true)
	successor := lead(t, address, new(link), 1<<20)
	if old.Held() {
		t.Error("two terms hold the store")
	}
	l.dead.Store(false)
	if err := old.Commit(t.Context(), []store.Write{queue("stale", []byte("x"))}); !errors.Is(err, store.ErrDeposed) {
		t.Errorf("the old term's commit gives %v", err)
	}
	must(t, successor.Close())
	holds(t, lead(t, address, l, 1<<20))
}

func noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.Read(data)
	return data
}

func serversWithSmallerBuffers(t *testing.T, address string) {
	batch := []store.Write{queue("a", noise(1<<20-2000)), queue("b", noise(1<<20-2000)), queue("c", noise(600<<10))}
	for maxBytes, message := range map[int]string{1 << 20: "and the limit is", 4 << 20: "may be above the servers' jute.maxbuffer"} {
		term := lead(t, address, new(link), maxBytes)
		contains(t, fmt.Sprint(term.Commit(t.Context(), []store.Write{queue("small", []byte("x")), queue("large", noise(1<<20))})), message)
		must(t, term.Commit(t.Context(), []store.Write{seventhTerm}))
		holds(t, term)
		must(t, term.Close())
	}
	term := lead(t, address, new(link), 1<<20)
	must(t, term.Commit(t.Context(), batch))
	must(t, term.Close())
	holds(t, lead(t, address, new(link), 1<<20), batch...)
}

func alone(t *testing.T, address string) *side {
	c := newCluster(t)
	c.Set("hadoop.zk.address", address)
	_, heddle := newPair(t, c)
	return heddle
}

func largeSubmissions(t *testing.T, address string) {
	heddle := alone(t, address)
	heddle.start("ACTIVE")
	ofSize := func(n int) func(*yarnpb.ApplicationSubmissionContextProto) {
		return func(app *yarnpb.ApplicationSubmissionContextProto) {
			app.AmContainerSpec.Command = []string{strings.Repeat("x", n)}
		}
	}
	largest := heddle.submit("largest", managed, ofSize(1<<20-16<<10-200))
	over, err := heddle.newApp("over")
	must(t, err)
	ofSize(1 << 20)(over)
	contains(t, fmt.Sprint(heddle.send(over)), "the limit is 1032192")
	heddle.Stop()
	heddle.start("ACTIVE")
	heddle.knows(largest, "largest root.default ACCEPTED APP_UNDEFINED")
	must(t, heddle.kill(largest))
}

func aChangedFileDoesNotReplaceTheStoredPolicy(t *testing.T, address string) {
	heddle := alone(t, address)
	heddle.conf.Set(policyStore, "zk")
	heddle.start("ACTIVE")
	heddle.Stop()
	heddle.conf.SetPolicy("root.queues", "stale", "root.stale.capacity", "100")
	heddle.start("ACTIVE")
	heddle.knows(heddle.submit("a"), "a root.default ACCEPTED APP_UNDEFINED")
}

// One backup goes into two empty stores of each kind, and every term grants a container to one application.
func restoringTwice(t *testing.T, address string) {
	source := alone(t, address)
	source.start("ACTIVE")
	app := source.submit("waiting", managed)
	backup := filepath.Join(source.conf.Dir, "backup")
	source.conf.Heddle("backup", backup).OK()
	contains(t, source.conf.Heddle("restore", backup, "--replace").Run().Stderr, "stop every manager first")
	source.Stop()
	contains(t, source.conf.Heddle("restore", backup).Run().Stderr, "--replace")

	etcd, _ := source.conf.Etcd()
	granted := map[yarnid.Container]bool{}
	for i, kind := range []string{"replaced", "zookeeper", "zookeeper", "file", "file", "etcd", "etcd"} {
		c := source.conf
		switch kind {
		case "zookeeper":
			c = alone(t, fmt.Sprint(address, i)).conf
		case "file":
			c = newCluster(t)
		case "etcd":
			_, c = newCluster(t).HA(etcd)
		}
		c.Heddle("restore", backup, "--replace").OK()
		manager, nodes := c.Manager(), fake.New(t, c, resource.Basic())
		nodes.AddNodes(1, resource.Of(8192, 8), "")
		var id yarnid.Container
		manager.Await("a container", func() error {
			var attempts yarnpb.GetApplicationAttemptsResponseProto
			err := nodes.Call("root", "getApplicationAttempts", &yarnpb.GetApplicationAttemptsRequestProto{ApplicationId: yarnpb.NewAppID(app)}, &attempts)
			if err == nil && len(attempts.ApplicationAttempts) > 0 && attempts.ApplicationAttempts[0].AmContainerId != nil {
				id = attempts.ApplicationAttempts[0].AmContainerId.Container()
				return nil
			}
			return errors.Join(err, os.ErrNotExist)
		})
		if manager.Stop(); granted[id] {
			t.Errorf("restore %d, into %s, grants %s again", i+1, kind, id)
		}
		granted[id] = true
	}
}

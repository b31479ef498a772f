//go:build interop

package etcd

import (
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"heddle/e2e/harness"
	"heddle/internal/manager/store"
	"heddle/internal/manager/store/storetest"
)

func TestAMemberHangsOrIsLost(t *testing.T) {
	d := deploy(t)
	w := watch(d)
	for _, m := range d.members {
		leads := d.whole() == m
		m.Signal(syscall.SIGSTOP)
		pause := w.progress()
		t.Logf("with %s hung (etcd's leader: %t), the longest pause was %s", m.name, leads, pause)
		m.Signal(syscall.SIGCONT)
	}
	if logged := w.managers["rm1"].Stderr() + w.managers["rm2"].Stderr(); !strings.Contains(logged, "a member of etcd does not answer") {
		t.Error("no manager logged a hung member")
	}
	w.nothingIsLost()

	lost := d.whole()
	lost.Kill()
	t.Logf("with etcd's leader killed, the longest pause was %s", w.progress())
	w.nothingIsLost()
}

// A leader of etcd that wakes may revoke the leases that it saw nobody renew.
func TestEtcdsLeaderHangsForLongerThanTheLease(t *testing.T) {
	d := deploy(t)
	w := watch(d)
	progressFor := func(d time.Duration) {
		for start := time.Now(); time.Since(start) < d; {
			w.progress()
		}
	}
	hung := d.whole()
	hung.Signal(syscall.SIGSTOP)
	progressFor(lease + 2*time.Second)
	hung.Signal(syscall.SIGCONT)
	progressFor(lease / 2)
	w.nothingIsLost()
}

// That etcd does so is a matter of chance, so here the test revokes the lease.
func TestALeaseEndsEarly(t *testing.T) {
	d := deploy(t)
	w := watch(d)
	w.submitting.Lock() // a write would tell the leader at once
	resume := sync.OnceFunc(w.submitting.Unlock)
	defer resume()
	w.mu.Lock()
	term := w.newestTerm
	w.mu.Unlock()
	leader, err := d.members[0].client.Get(t.Context(), "/heddle/"+d.Get("yarn.resourcemanager.cluster-id")+"/leader")
	must(t, err)
	_, err = d.members[0].client.Revoke(t.Context(), clientv3.LeaseID(leader.Kvs[0].Lease))
	must(t, err)
	w.until("another term", func() bool { return w.newestTerm > term })
	resume()
	w.nothingIsLost()
}

func TestTheLeadersAreCutOffFromTheMajority(t *testing.T) {
	d := deploy(t)
	w := watch(d)
	old := w.leader()
	d.cutOff(old, d.whole().name)
	w.until("the other manager to lead", func() bool { return w.newestBy != old })
	t.Logf("the longest pause was %s", w.progress())
	d.cutOff()
	d.whole()
	w.nothingIsLost()
}

func TestAFullQuotaAndItsCure(t *testing.T) {
	d := deploy(t, "--quota-backend-bytes", "4000000")
	w := watch(d)
	// Another user of the same etcd fills it with old values.
	filler := strings.Repeat(rand.Text(), 4000)
	harness.Eventually(t, "etcd to be full", func() error {
		if _, err := d.members[0].client.Put(t.Context(), "other", filler); err == nil || !strings.Contains(err.Error(), "database space exceeded") {
			return fmt.Errorf("a write ended with %w", err)
		}
		return nil
	})
	const cure = "etcdctl alarm disarm"
	w.until("a submission to be refused with the cure", func() bool { return w.refusal != nil && strings.Contains(w.refusal.Error(), cure) })
	leader := w.managers[w.leader()]
	leader.Stop()
	leader.Restart()
	leader.Await("the cure to be logged", func() error {
		if !regexp.MustCompile("cannot stand for election.*" + cure).MatchString(leader.Stderr()) {
			return errors.New("it is not")
		}
		return nil
	})

	// The steps of operations.md.
	d.etcdctl("compact", "--physical", regexp.MustCompile(`"revision":(\d+)`).FindStringSubmatch(d.etcdctl("get", "any", "-w", "json"))[1])
	d.etcdctl("defrag", "--cluster")
	d.etcdctl("alarm", "disarm")
	w.nothingIsLost()
}

func TestAManagerWithoutACertificateIsToldSo(t *testing.T) {
	d := deploy(t)
	d.Set("heddle.ha.etcd.ca-file", d.file("ca.crt"))
	rm1, _ := d.HA(d.members[0].address)
	rm1.Manager().AwaitOutput("tls: ")
}

func TestOldValuesDoNotFillTheQuota(t *testing.T) {
	endpoint, _ := harness.New(t).Etcd("--quota-backend-bytes", fmt.Sprint(96<<20))
	term := lead(t, dial(t, endpoint, longLease), "rm1")
	var record store.Record
	for range 400 { // twice the quota
		record = store.Record{Kind: "app", Key: "1", Value: []byte(strings.Repeat(rand.Text(), 20000))}
		must(t, term.Commit(t.Context(), []store.Write{record}))
	}
	storetest.Holds(t, term, []store.Record{record})
}

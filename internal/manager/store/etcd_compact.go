package store

import (
	"context"
	"errors"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// etcd keeps every old value until it is told to compact, and counts them against its quota.
const (
	compactBytes    = 16 << 20
	compactInterval = time.Hour
	opOverhead      = 128 // about what etcd stores beside a key and its value
)

// history measures what a term has written since it last compacted.
type history struct {
	revision int64
	since    time.Time
	bytes    int
}

// compactIfDue notes a transaction. It drops only what was old at the compaction
// before, so that a backup under way can go on reading its moment.
func (t *etcdTerm) compactIfDue(ops []clientv3.Op, revision int64) {
	for _, op := range ops {
		t.history.bytes += len(op.KeyBytes()) + len(op.ValueBytes()) + opOverhead
	}
	if t.etcd.config.KeepHistory || t.history.bytes < compactBytes && time.Since(t.history.since) < compactInterval {
		return
	}
	go t.compact(t.history.revision)
	t.history = history{revision: revision, since: time.Now()}
}

func (t *etcdTerm) compact(revision int64) {
	err := t.etcd.members.askAny(t.ctx, longPatience, func(ctx context.Context, client *clientv3.Client) error {
		_, err := client.Compact(ctx, revision)
		return err
	})
	if err != nil && !errors.Is(err, rpctypes.ErrCompacted) && t.Held() {
		t.log.Warn("cannot compact etcd, which fills its quota unless it compacts by itself", "cause", err)
	}
}

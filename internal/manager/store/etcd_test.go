package store

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// shakyEtcd is empty, and fails its first reads.
type shakyEtcd struct {
	clientv3.KV
	failures []error
}

func (e *shakyEtcd) Get(context.Context, string, ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	if len(e.failures) == 0 {
		return &clientv3.GetResponse{Header: new(etcdserverpb.ResponseHeader)}, nil
	}
	err := e.failures[0]
	e.failures = e.failures[1:]
	return nil, err
}

func TestANewLeaderWaitsOutASilentEtcd(t *testing.T) {
	for name, c := range map[string]struct {
		failures []error
		want     error
	}{
		"an election in etcd": {[]error{context.DeadlineExceeded, rpctypes.ErrLeaderChanged}, nil},
		"a long outage":       {slices.Repeat([]error{rpctypes.ErrNoLeader}, 1000), ErrDeposed},
		"a refusal":           {[]error{rpctypes.ErrPermissionDenied}, rpctypes.ErrPermissionDenied},
	} {
		synctest.Test(t, func(t *testing.T) {
			term := &etcdTerm{etcd: &Etcd{client: &clientv3.Client{KV: &shakyEtcd{failures: c.failures}}}, ctx: t.Context()}
			term.extend(time.Now(), 10)
			if _, err := term.Load(t.Context()); !errors.Is(err, c.want) {
				t.Errorf("%s gave %v; want %v", name, err, c.want)
			}
		})
	}
}

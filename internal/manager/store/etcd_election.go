package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// etcdTerm is a Term on an etcd lease.
type etcdTerm struct {
	etcd     *Etcd
	lease    clientv3.LeaseID
	revision int64 // at which the leader key was made: the fence
	ctx      context.Context
	end      context.CancelFunc
	log      *slog.Logger
	expiry   atomic.Pointer[time.Time]

	mu        sync.Mutex // one commit at a time
	steps     int
	unsettled []Write // in the sealed journal, and perhaps not yet in place
	history   history
}

const retryPause = 200 * time.Millisecond

// Leader implements Election.
func (e *Etcd) Leader(ctx context.Context) (Member, bool, error) {
	var leader Member
	kv, _, err := e.get(ctx, leaderKey, 0)
	if err != nil || kv == nil {
		return leader, false, err
	}
	return leader, true, json.Unmarshal(kv.Value, &leader)
}

// Campaign implements Election.
func (e *Etcd) Campaign(ctx context.Context, self Member, log *slog.Logger) (Term, error) {
	e.members.logTo(log)
	var last incumbent
	for reported := ""; ctx.Err() == nil; {
		format, _, err := e.get(ctx, etcdFormat, 0)
		if format != nil {
			if err := checkFormat(e.String(), string(format.Value)); err != nil {
				return nil, err
			}
		}
		var term *etcdTerm
		if err == nil {
			term, err = e.stand(ctx, self, &last)
		}
		if term != nil {
			term.log = log
			return term, nil
		}
		if err != nil && ctx.Err() == nil {
			if err.Error() != reported {
				log.Warn("cannot stand for election; trying again", "cause", err)
			}
			reported = err.Error()
			pause(ctx, retryPause)
		}
	}
	return nil, ctx.Err()
}

func (e *Etcd) claim(ctx context.Context, self Member) (*etcdTerm, error) {
	member, err := json.Marshal(self)
	if err != nil {
		return nil, err
	}
	asked := time.Now()
	var lease *clientv3.LeaseGrantResponse
	err = e.members.askOne(ctx, shortPatience, func(ctx context.Context, client *clientv3.Client) error {
		lease, err = client.Grant(ctx, int64(e.config.Lease/time.Second))
		return err
	})
	if err != nil {
		return nil, err
	}
	t := &etcdTerm{etcd: e, lease: lease.ID}
	t.ctx, t.end = context.WithCancel(context.Background())
	t.extend(asked, lease.TTL)
	unmarked := clientv3.Compare(clientv3.CreateRevision(e.key(etcdFormat)), "=", 0)
	reply, err := e.txn(ctx, []clientv3.Cmp{clientv3.Compare(clientv3.CreateRevision(e.key(leaderKey)), "=", 0)},
		clientv3.OpPut(e.key(leaderKey), string(member), clientv3.WithLease(lease.ID)),
		clientv3.OpPut(e.key(stepKey), t.stepName(0)),
		clientv3.OpTxn([]clientv3.Cmp{unmarked}, []clientv3.Op{clientv3.OpPut(e.key(etcdFormat), strconv.Itoa(Format))}, nil),
	)
	if err != nil || !reply.Succeeded {
		_ = t.Close()
		return nil, err
	}
	t.revision = reply.Header.Revision
	t.history = history{revision: t.revision, since: time.Now()}
	go t.keep()
	if t.unsettled, err = e.readJournal(ctx, t.revision); err != nil {
		_ = t.Close()
		return nil, err
	}
	return t, nil
}

// extend counts the lease from when it was asked for, which is before etcd
// began counting, so the term always ends here before it ends there.
func (t *etcdTerm) extend(asked time.Time, seconds int64) {
	expiry := asked.Add(time.Duration(seconds) * time.Second * 19 / 20) // allow for clocks that run apart
	t.expiry.Store(&expiry)
}

// keep renews the lease, and ends the term once that is too late.
func (t *etcdTerm) keep() {
	defer t.end()
	for t.Held() {
		asked, wait := time.Now(), t.etcd.config.Lease/4
		ctx, cancel := context.WithDeadline(t.ctx, *t.expiry.Load())
		seconds, err := t.renew(ctx)
		cancel()
		switch {
		case errors.Is(err, ErrDeposed) || errors.Is(err, rpctypes.ErrLeaseNotFound) || !t.Held():
			return
		case err == nil:
			t.extend(asked, seconds)
		default:
			wait = retryPause
		}
		pause(t.ctx, wait)
	}
}

// renew reads first, which takes a quorum. A renewal does not, so a member that has
// been replaced as etcd's leader, and has yet to hear of it, would grant one by itself.
func (t *etcdTerm) renew(ctx context.Context) (seconds int64, err error) {
	err = t.etcd.members.askAny(ctx, shortPatience, func(ctx context.Context, client *clientv3.Client) error {
		leader, err := client.Get(ctx, t.etcd.key(leaderKey))
		if err != nil {
			return err
		}
		if len(leader.Kvs) == 0 || leader.Kvs[0].CreateRevision != t.revision {
			return ErrDeposed
		}
		lease, err := client.KeepAliveOnce(ctx, t.lease)
		if err == nil {
			seconds = lease.TTL
		}
		return err
	})
	return seconds, err
}

// Held reads the clock, so it is right even just after a long pause.
func (t *etcdTerm) Held() bool {
	return t.ctx.Err() == nil && time.Now().Before(*t.expiry.Load())
}

// Done is closed when the term is over.
func (t *etcdTerm) Done() <-chan struct{} { return t.ctx.Done() }

// Close ends the term, and lets a standby take over at once.
func (t *etcdTerm) Close() error {
	t.end()
	ctx, cancel := context.WithTimeout(context.Background(), 2*shortPatience)
	defer cancel()
	key := t.etcd.key(leaderKey)
	err := t.etcd.members.askAny(ctx, shortPatience, func(ctx context.Context, client *clientv3.Client) error {
		// The lease is left to run out, which tells standbys that this was on purpose.
		_, err := client.Txn(ctx).If(clientv3.Compare(clientv3.LeaseValue(key), "=", t.lease)).Then(clientv3.OpDelete(key)).Commit()
		return err
	})
	if err != nil {
		return fmt.Errorf("handing over the lead, which now passes when the lease runs out: %w", err)
	}
	return nil
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

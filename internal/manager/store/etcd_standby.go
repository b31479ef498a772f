package store

import (
	"context"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// lookAgain is how often a standby reads the leader's lease.
const lookAgain = time.Second

// incumbent is what a standby knows of the last leader that it saw.
type incumbent struct {
	lease   clientv3.LeaseID
	length  time.Duration
	lasts   time.Time // the lease cannot run out sooner
	revoked time.Time // when it was found gone before that
}

// stand takes the leader key if it is free. Otherwise it waits for news of that
// key and returns neither a term nor an error.
func (e *Etcd) stand(ctx context.Context, self Member, last *incumbent) (*etcdTerm, error) {
	leader, revision, err := e.get(ctx, leaderKey, 0)
	if err != nil {
		return nil, err
	}
	if leader == nil {
		if wait, err := e.mayStillAnswer(ctx, last); wait || err != nil {
			pause(ctx, retryPause)
			return nil, err
		}
		return e.claim(ctx, self)
	}
	seen, alive, err := e.readLease(ctx, clientv3.LeaseID(leader.Lease))
	if err != nil {
		return nil, err
	}
	if alive {
		*last = seen
	}
	ctx, cancel := context.WithTimeout(ctx, lookAgain)
	defer cancel()
	i, _ := e.members.choose(0)
	news := <-e.members.clients[i].Watch(ctx, e.key(leaderKey), clientv3.WithRev(revision+1))
	if ctx.Err() != nil {
		return nil, nil //nolint:nilerr // no news is not a failure
	}
	return nil, news.Err()
}

// mayStillAnswer reports whether a leader whose key has gone could believe that it
// leads. That is so if its lease was revoked before its time, which a leader of etcd
// can do as it wakes from a pause. A manager that hands over leaves its lease alive.
func (e *Etcd) mayStillAnswer(ctx context.Context, last *incumbent) (bool, error) {
	if now := time.Now(); last.revoked.IsZero() && now.Before(last.lasts) {
		if _, alive, err := e.readLease(ctx, last.lease); alive || err != nil {
			return false, err
		}
		last.revoked = now
	}
	return time.Since(last.revoked) < last.length, nil
}

func (e *Etcd) readLease(ctx context.Context, id clientv3.LeaseID) (seen incumbent, alive bool, err error) {
	err = e.members.askAny(ctx, shortPatience, func(ctx context.Context, client *clientv3.Client) error {
		asked := time.Now()
		lease, err := client.TimeToLive(ctx, id)
		if err == nil && lease.TTL >= 0 {
			left := min(lease.TTL, lease.GrantedTTL) // during etcd's own elections it has no end
			seen, alive = incumbent{lease: id, length: time.Duration(lease.GrantedTTL) * time.Second, lasts: asked.Add(time.Duration(left) * time.Second)}, true
		}
		return err
	})
	return seen, alive, err
}

package zookeeper

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"heddle/internal/hadoop/sasl"
	"heddle/internal/hadoop/wire"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/hadoop/zk"
	"heddle/internal/manager/record"
	"heddle/internal/manager/settings"
	"heddle/internal/manager/store"
	"heddle/internal/resource"
)

// Config is what an Election needs.
type Config struct {
	settings.ZooKeeper
	// Kerberos is as in zk.Config.
	Kerberos func(host string) (sasl.Exchange, error)
	// URLs has the web UI of each manager, by id.
	URLs map[string]string
	// LabelFolder is nil unless LabelAddress names one that heddle can open.
	LabelFolder Folder

	// These translate Hadoop's records.
	Types                        resource.Types
	DefaultAttempts, MaxAttempts int
	ReadSubmission               func(resource.Types, *yarnpb.ApplicationSubmissionContextProto) (record.Submission, error)
	LocalName                    func(principal string) (string, error)

	// Rehearse, if set, sees the store before each campaign. Its error keeps the manager out.
	Rehearse func(*State) error
}

// Children of the election's node.
const (
	lockName       = "ActiveStandbyElectorLock"
	breadcrumbName = "ActiveBreadCrumb"
	// latchMark comes before the number in the name of each candidate in Curator's election.
	latchMark = "latch-"
)

const retryAfter = time.Second

// Election is Hadoop's own. It implements store.Election.
type Election struct {
	config Config
	// standby is the session of a campaign in progress.
	standby atomic.Pointer[zk.Session]
	// promotions carries an administrator's order to lead.
	promotions chan struct{}
}

// New connects to nothing yet.
func New(config Config) *Election {
	return &Election{config: config, promotions: make(chan struct{})}
}

// String implements store.Election.
func (e *Election) String() string { return "ZooKeeper at " + strings.Join(e.config.Servers, ",") }

// Close implements store.Election. Each session belongs to a call or to a term.
func (e *Election) Close() error { return nil }

// Promote makes a campaign in progress take the lead from whoever has it.
func (e *Election) Promote(ctx context.Context) error {
	select {
	case e.promotions <- struct{}{}:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("this manager is not standing by on %s; see its log", e)
	}
}

func (e *Election) dial(ctx context.Context, more ...zk.Auth) (*zk.Session, error) {
	c := &e.config
	return zk.Dial(ctx, zk.Config{Servers: c.Servers, Timeout: c.Timeout, Auth: slices.Concat(c.Auth, more), Kerberos: c.Kerberos})
}

// Campaign implements store.Election.
func (e *Election) Campaign(ctx context.Context, self store.Member, log *slog.Logger) (store.Term, error) {
	for logged := ""; ; {
		t, err := e.stand(ctx, self)
		switch {
		case err == nil:
			return t, nil
		case errors.Is(err, ErrUnusable):
			return nil, fmt.Errorf("heddle stays out of the election: %w", err)
		case errors.Is(err, zk.ErrDenied) && !errors.Is(err, store.ErrDeposed):
			return nil, fmt.Errorf("heddle stays out of the election: %w. Give it the ResourceManager's hadoop.zk.auth and hadoop.zk.acl, or its Kerberos principal", err)
		case ctx.Err() == nil && err.Error() != logged:
			logged = err.Error()
			log.Warn("cannot stand for election yet", "store", e.String(), "reason", err)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(retryAfter):
		}
	}
}

// stand campaigns for as long as one session lasts.
func (e *Election) stand(ctx context.Context, self store.Member) (t *term, err error) {
	fence := zk.Auth{Scheme: "digest", Secret: "heddle-" + strings.ReplaceAll(self.ID, ":", "-") + ":" + rand.Text()}
	s, err := e.dial(ctx, fence)
	if err != nil {
		return nil, err
	}
	e.standby.Store(s)
	defer func() {
		if e.standby.Store(nil); err != nil {
			s.Close()
		}
	}()
	if err := e.rehearse(ctx, s); err != nil {
		return nil, err
	}
	if err := s.MakePath(ctx, e.config.ElectionPath, e.config.ACL); err != nil {
		return nil, err
	}
	lock, err := e.win(ctx, s, self)
	if err != nil {
		return nil, err
	}
	return begin(ctx, &e.config, s, lock, fence)
}

func (e *Election) rehearse(ctx context.Context, s *zk.Session) error {
	if e.config.Rehearse == nil {
		return nil
	}
	r, err := read(ctx, &e.config, s)
	if err != nil {
		return err
	}
	if err := e.config.Rehearse(r.State); err != nil {
		return unusable{err}
	}
	return nil
}

// win returns the node that shows this session to be the leader.
func (e *Election) win(ctx context.Context, s *zk.Session, self store.Member) (string, error) {
	try := e.tryLock
	if e.config.Latch {
		try = e.tryLatch
	}
	for promoted := false; ; {
		if promoted || !e.config.Manual {
			// After a lost reply, the next try finds out whose the node is.
			switch lock, err := try(ctx, s, self, promoted); {
			case errors.Is(err, zk.ErrLost), errors.Is(err, zk.ErrExists), errors.Is(err, errAgain):
				continue
			case err != nil || lock != "":
				return lock, err
			}
		}
		select {
		case <-e.promotions:
			promoted = true
		case <-s.Changes():
		case <-s.Done():
			return "", zk.ErrExpired
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}

var errAgain = errors.New("the election has changed")

// again turns the success of a step, or the loss of a race, into another look at the election.
func again(err error) error {
	if err == nil || errors.Is(err, zk.ErrNoNode) {
		return errAgain
	}
	return err
}

// tryLock plays ActiveStandbyElector's part. It returns "", and watches, while another leads.
func (e *Election) tryLock(ctx context.Context, s *zk.Session, self store.Member, promoted bool) (string, error) {
	lock, breadcrumb := e.config.ElectionPath+"/"+lockName, e.config.ElectionPath+"/"+breadcrumbName
	name := wire.Marshal(&yarnpb.ActiveRMInfoProto{ClusterId: &e.config.ClusterID, RmId: &self.ID})
	take := []zk.Op{zk.Create(lock, name, e.config.ACL, zk.Ephemeral), zk.Set(breadcrumb, name, zk.AnyVersion)}
	switch _, stat, err := s.Get(ctx, lock, true); {
	case errors.Is(err, zk.ErrNoNode):
	case err != nil:
		return "", err
	case stat.Owner == s.ID():
		return lock, nil
	case !promoted:
		return "", nil
	default:
		take = slices.Insert(take, 0, zk.Delete(lock))
	}
	if err := s.MakePath(ctx, breadcrumb, e.config.ACL); err != nil {
		return "", err
	}
	return "", again(s.Multi(ctx, take...))
}

// tryLatch is tryLock for Curator's LeaderLatch, in which the lowest number leads.
func (e *Election) tryLatch(ctx context.Context, s *zk.Session, self store.Member, promoted bool) (string, error) {
	queue, err := e.candidates(ctx, s, true)
	own := fmt.Sprintf("%s/_c_%x-%s", e.config.ElectionPath, uint64(s.ID()), latchMark)
	switch place := slices.IndexFunc(queue, func(at string) bool { return strings.HasPrefix(at, own) }); {
	case err != nil:
		return "", err
	case place < 0:
		return "", again(s.Multi(ctx, zk.Create(own, []byte(self.ID), e.config.ACL, zk.EphemeralNumbered)))
	case place == 0:
		return queue[0], nil
	case promoted:
		return "", again(s.Multi(ctx, zk.Delete(queue[place-1])))
	}
	return "", nil
}

func (e *Election) candidates(ctx context.Context, s *zk.Session, watch bool) (queue []string, err error) {
	names, err := s.Children(ctx, e.config.ElectionPath, watch)
	for _, name := range names {
		if strings.Contains(name, latchMark) {
			queue = append(queue, e.config.ElectionPath+"/"+name)
		}
	}
	number := func(at string) string { return at[strings.LastIndex(at, latchMark):] }
	slices.SortFunc(queue, func(a, b string) int { return strings.Compare(number(a), number(b)) })
	return queue, err
}

// Leader implements store.Election.
func (e *Election) Leader(ctx context.Context) (leader store.Member, led bool, err error) {
	s := e.standby.Load()
	if s == nil {
		if s, err = e.dial(ctx); err != nil {
			return leader, false, err
		}
		defer s.Close()
	}
	queue, data := []string{e.config.ElectionPath + "/" + lockName}, []byte(nil)
	if e.config.Latch {
		queue, err = e.candidates(ctx, s, false)
	}
	if len(queue) > 0 {
		data, _, err = s.Get(ctx, queue[0], false)
	}
	if errors.Is(err, zk.ErrNoNode) {
		return leader, false, nil
	} else if err != nil || len(queue) == 0 {
		return leader, false, err
	}
	var info yarnpb.ActiveRMInfoProto
	if leader.ID = string(data); !e.config.Latch && proto.Unmarshal(data, &info) == nil {
		leader.ID = info.GetRmId()
	}
	leader.URL = e.config.URLs[leader.ID]
	return leader, true, nil
}

// snapshotTries bounds the wait for a reading that no write overlaps.
const snapshotTries = 3

// Read returns the store's state, and changes nothing. ZooKeeper cannot read many nodes at
// once, so beside a leader that never pauses, each application is as of a moment of its own.
func (e *Election) Read(ctx context.Context) (*State, error) {
	s, err := e.dial(ctx)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	for try := 1; ; try++ {
		r, err := read(ctx, &e.config, s)
		if err != nil {
			return nil, err
		}
		if current, err := r.current(ctx, s); current || err != nil || try == snapshotTries {
			return r.State, err
		}
	}
}

// Snapshot implements store.Election.
func (e *Election) Snapshot(ctx context.Context) ([]store.Record, error) {
	state, err := e.Read(ctx)
	if err != nil {
		return nil, err
	}
	return state.Records, nil
}

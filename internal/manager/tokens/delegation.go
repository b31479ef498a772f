package tokens

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"fmt"
	"strconv"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager"
	"heddle/internal/manager/store"
)

// KindDelegation holds each Delegation as JSON, under its sequence number.
const KindDelegation = "token-delegation"

// Bounds on what clients can make the manager keep.
const (
	MaxDelegations        = 200_000
	MaxDelegationsPerUser = 20_000
	maxNameBytes          = 1024
)

// Delegation is a token that stands in for its owner's Kerberos ticket.
type Delegation struct {
	Format     int       `json:"format"`
	Identifier []byte    `json:"identifier"`
	Password   []byte    `json:"password"`
	Owner      string    `json:"owner"`
	RealUser   string    `json:"realUser,omitempty"`
	Renewer    string    `json:"renewer"`
	Expires    time.Time `json:"expires"`
	// Ends is the time past which it cannot be renewed.
	Ends time.Time `json:"ends"`
}

// Token returns the token itself. Its holder fills in the service.
func (d Delegation) Token() token.Token {
	return token.Token{Identifier: d.Identifier, Password: d.Password, Kind: token.KindDelegation}
}

// Delegations are the live delegation tokens. A change is stored before it
// takes effect, and a refusal wraps one of package manager's errors.
type Delegations struct {
	config Config

	writing sync.Mutex // held across the store, so that logins need not wait for it
	lastSeq int32
	keys    []DelegationKey
	owned   map[string]int

	mu   sync.RWMutex
	live map[int32]Delegation
}

func newDelegations(config Config) *Delegations {
	return &Delegations{config: config, owned: map[string]int{}, live: map[int32]Delegation{}}
}

func (ds *Delegations) recover(r store.Record) error {
	var d Delegation
	if err := decode(r, &d, &d.Format); err != nil {
		return err
	}
	seq := sequence(d.Identifier)
	ds.live[seq], ds.lastSeq = d, max(ds.lastSeq, seq)
	ds.owned[d.Owner]++
	return nil
}

// sequence returns the number in an identifier, or 0, which no token has.
func sequence(identifier []byte) int32 {
	var id yarnpb.YARNDelegationTokenIdentifierProto
	if proto.Unmarshal(identifier, &id) != nil {
		return 0
	}
	return id.GetSequenceNumber()
}

// Issue makes a token for the caller, which the user named renewer may renew.
func (ds *Delegations) Issue(ctx context.Context, caller manager.Caller, renewer string) (Delegation, error) {
	ds.writing.Lock()
	defer ds.writing.Unlock()
	switch {
	case len(renewer) > maxNameBytes:
		return Delegation{}, fmt.Errorf("%w: the renewer's name is over %d bytes", manager.ErrInvalid, maxNameBytes)
	case ds.owned[caller.User] >= MaxDelegationsPerUser || len(ds.live) >= MaxDelegations:
		return Delegation{}, fmt.Errorf("%w: %s holds %d of the %d live delegation tokens, and the limits are %d a user and %d in all; cancel some",
			manager.ErrConflict, caller.User, ds.owned[caller.User], len(ds.live), MaxDelegationsPerUser, MaxDelegations)
	}
	now := ds.config.Now()
	d := Delegation{
		Format: Format, Owner: caller.User, RealUser: caller.RealUser, Renewer: renewer,
		Expires: now.Add(min(ds.config.RenewWithin, ds.config.Lifetime)), Ends: now.Add(ds.config.Lifetime),
	}
	ds.lastSeq++
	keys, writes := ds.keysFor(now, d.Ends)
	key := keys[len(keys)-1].Key
	// Hadoop lets an owner cancel a token only if that names its principal.
	owner := d.Owner
	if d.RealUser == "" {
		owner = cmp.Or(caller.Principal, owner)
	}
	var err error
	if d.Identifier, err = proto.Marshal(&yarnpb.YARNDelegationTokenIdentifierProto{
		Owner: &owner, Renewer: &d.Renewer, RealUser: &d.RealUser, IssueDate: new(now.UnixMilli()),
		MaxDate: new(d.Ends.UnixMilli()), SequenceNumber: &ds.lastSeq, MasterKeyId: &key.ID,
	}); err != nil {
		return Delegation{}, err
	}
	d.Password = key.Password(d.Identifier)
	if err := ds.keep(ctx, d, writes...); err != nil {
		return Delegation{}, err
	}
	ds.keys = keys
	ds.owned[d.Owner]++
	return d, nil
}

// Find returns the live token that has this identifier.
func (ds *Delegations) Find(identifier []byte) (Delegation, error) {
	ds.mu.RLock()
	d, found := ds.live[sequence(identifier)]
	ds.mu.RUnlock()
	if !found || !bytes.Equal(d.Identifier, identifier) || !ds.config.Now().Before(d.Expires) {
		return Delegation{}, errNoSuchToken
	}
	return d, nil
}

var errNoSuchToken = fmt.Errorf("%w: the delegation token has expired, was cancelled, or is not this cluster's", manager.ErrDenied)

// Verify is Find for a whole token, whose password must match too.
func (ds *Delegations) Verify(t token.Token) (Delegation, error) {
	d, err := ds.Find(t.Identifier)
	if err != nil || !hmac.Equal(d.Password, t.Password) {
		return Delegation{}, errNoSuchToken
	}
	return d, nil
}

// Renew extends a token for its renewer, and returns when it now expires.
func (ds *Delegations) Renew(ctx context.Context, user string, t token.Token) (time.Time, error) {
	ds.writing.Lock()
	defer ds.writing.Unlock()
	d, err := ds.Verify(t)
	if err != nil {
		return time.Time{}, err
	}
	if user != d.Renewer {
		return time.Time{}, fmt.Errorf("%w: %s may not renew a token whose renewer is %q", manager.ErrDenied, user, d.Renewer)
	}
	if d.Expires = ds.config.Now().Add(ds.config.RenewWithin); d.Expires.After(d.Ends) {
		d.Expires = d.Ends
	}
	return d.Expires, ds.keep(ctx, d)
}

// Cancel ends a token, for its owner or its renewer.
func (ds *Delegations) Cancel(ctx context.Context, user string, t token.Token) error {
	ds.writing.Lock()
	defer ds.writing.Unlock()
	d, err := ds.Verify(t)
	if err != nil {
		return err
	}
	if user != d.Owner && user != d.Renewer {
		return fmt.Errorf("%w: %s may not cancel a token of %s", manager.ErrDenied, user, d.Owner)
	}
	return ds.drop(ctx, sequence(d.Identifier))
}

func (ds *Delegations) dropExpired(ctx context.Context) error {
	ds.writing.Lock()
	defer ds.writing.Unlock()
	var expired []int32
	now := ds.config.Now()
	for seq, d := range ds.live {
		if !now.Before(d.Expires) {
			expired = append(expired, seq)
		}
	}
	if len(expired) == 0 {
		return nil
	}
	return ds.drop(ctx, expired...)
}

func (ds *Delegations) keep(ctx context.Context, d Delegation, first ...store.Write) error {
	seq := sequence(d.Identifier)
	if err := ds.config.Store.Commit(ctx, append(first, encode(KindDelegation, strconv.Itoa(int(seq)), d))); err != nil {
		return fmt.Errorf("%w: %w", manager.ErrStore, err)
	}
	ds.mu.Lock()
	defer ds.mu.Unlock()
	ds.live[seq] = d
	return nil
}

func (ds *Delegations) drop(ctx context.Context, seqs ...int32) error {
	writes := make([]store.Write, len(seqs))
	for i, seq := range seqs {
		writes[i] = store.Write{Kind: KindDelegation, Key: strconv.Itoa(int(seq))}
	}
	if err := ds.config.Store.Commit(ctx, writes); err != nil {
		return fmt.Errorf("%w: %w", manager.ErrStore, err)
	}
	ds.mu.Lock()
	defer ds.mu.Unlock()
	for _, seq := range seqs {
		owner := ds.live[seq].Owner
		if ds.owned[owner]--; ds.owned[owner] == 0 {
			delete(ds.owned, owner)
		}
		delete(ds.live, seq)
	}
	return nil
}

// OwnRenewer renews and cancels, as the manager's own user, the delegation
// tokens that applications bring.
type OwnRenewer struct {
	delegations *Delegations
	user        string
}

// RenewerFor returns the renewer of a manager that runs as user.
func (ds *Delegations) RenewerFor(user string) OwnRenewer { return OwnRenewer{ds, user} }

// Renew is Delegations.Renew.
func (r OwnRenewer) Renew(ctx context.Context, t token.Token) (time.Time, error) {
	return r.delegations.Renew(ctx, r.user, t)
}

// Cancel is Delegations.Cancel.
func (r OwnRenewer) Cancel(ctx context.Context, t token.Token) error {
	return r.delegations.Cancel(ctx, r.user, t)
}

package masters

import (
	"context"
	"time"

	"heddle/internal/hadoop/dfs"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnid"
)

// Renewer keeps one kind of delegation token alive, as the manager's own user.
type Renewer interface {
	// Renew returns when the token now expires.
	Renew(ctx context.Context, t token.Token) (time.Time, error)
	Cancel(ctx context.Context, t token.Token) error
}

// renewal keeps one token alive. Workflows pass one token to many applications,
// so it goes on until the last of them ends.
type renewal struct {
	token   token.Token
	renewer Renewer
	stop    context.CancelFunc
	owner   *tokenOwner
	apps    int
	// takers counts every application that has ever brought the token.
	takers int
	// outlives is set once any application has asked that its tokens not be cancelled.
	outlives bool
}

// tokenOwner is a user whose tokens are being renewed. A user chooses the
// servers that tokens name, so each may keep only a few calls waiting.
type tokenOwner struct {
	name   string
	slots  slots
	tokens int
}

type renewals struct {
	byToken map[tokenName]*renewal
	byApp   map[yarnid.App][]*renewal
	owners  map[string]*tokenOwner
}

// tokenName includes the password, or a forged copy could take a token's place.
type tokenName struct{ kind, identifier, password string }

func nameOf(t token.Token) tokenName {
	return tokenName{t.Kind, string(t.Identifier), string(t.Password)}
}

func newRenewals() renewals {
	return renewals{map[tokenName]*renewal{}, map[yarnid.App][]*renewal{}, map[string]*tokenOwner{}}
}

func (rs renewals) add(r *renewal, user string) {
	if rs.owners[user] == nil {
		rs.owners[user] = &tokenOwner{name: user, slots: make(slots, callsPerUser)}
	}
	r.owner, rs.byToken[nameOf(r.token)] = rs.owners[user], r
	r.owner.tokens++
}

func (rs renewals) remove(r *renewal) {
	delete(rs.byToken, nameOf(r.token))
	if r.owner.tokens--; r.owner.tokens == 0 {
		delete(rs.owners, r.owner.name)
	}
}

const (
	callsPerUser = maxCalls / 8
	renewTimeout = time.Minute
	// A token that has never been renewed is given up after firstTries.
	firstTries = 10
	renewRetry = time.Minute
)

// Accepted implements loop.Masters.
func (m *Masters) Accepted(app yarnid.App, user string, encoded []byte) {
	if len(m.config.Renewers) == 0 {
		return
	}
	submitted, err := decodeContext(encoded)
	if err != nil {
		return // its launch reports this
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, t := range submitted.credentials.Tokens {
		m.keep(app, user, t, submitted.cancelTokens)
	}
	if m.config.Obtain != nil {
		m.startReplacing(app, user, submitted)
	}
}

// keep renews a token for as long as an application runs. The caller holds the mutex.
func (m *Masters) keep(app yarnid.App, user string, t token.Token, cancelAtEnd bool) {
	renewer := m.config.Renewers[t.Kind]
	if renewer == nil {
		return
	}
	r := m.renewals.byToken[nameOf(t)]
	if r == nil {
		ctx, stop := context.WithCancel(m.ctx)
		r = &renewal{token: t, renewer: renewer, stop: stop}
		m.renewals.add(r, user)
		m.work.Go(func() { m.keepAlive(ctx, r, app) })
	}
	r.apps++
	r.takers++
	r.outlives = r.outlives || !cancelAtEnd
	m.renewals.byApp[app] = append(m.renewals.byApp[app], r)
}

// keepAlive renews at once, and then whenever nine tenths of the time are gone.
func (m *Masters) keepAlive(ctx context.Context, r *renewal, app yarnid.App) {
	log := m.config.Log.With("kind", r.token.Kind, "service", r.token.Service, "app", app)
	var expires time.Time
	for tries := 1; ; tries++ {
		next, err := m.renew(ctx, r)
		wait := renewRetry
		switch {
		case ctx.Err() != nil:
			return
		case err == nil && !next.After(expires):
			if _, _, replaced := dfs.Life(r.token); !replaced || m.config.Obtain == nil {
				log.Warn("a token has reached its maximum lifetime; work that needs it later will fail", "expires", next)
			}
			return
		case err == nil:
			expires, wait = next, max(time.Until(next)/10*9, time.Second)
		case tries >= firstTries && time.Now().After(expires):
			log.Warn("giving up renewing a token", "cause", err)
			return
		default:
			log.Warn("could not renew a token; trying again", "cause", err)
		}
		if !pause(ctx, wait) {
			return
		}
	}
}

func (m *Masters) renew(ctx context.Context, r *renewal) (expires time.Time, err error) {
	err = m.callIssuer(ctx, r, func(ctx context.Context) error {
		expires, err = r.renewer.Renew(ctx, r.token)
		return err
	})
	return expires, err
}

// callIssuer runs a call to the server that issued a token, when its turn comes.
func (m *Masters) callIssuer(ctx context.Context, r *renewal, call func(context.Context) error) error {
	return r.owner.slots.call(ctx, func() error {
		return m.renewing.call(ctx, func() error {
			ctx, cancel := context.WithTimeout(ctx, renewTimeout)
			defer cancel()
			return call(ctx)
		})
	})
}

// Finished implements loop.Masters.
func (m *Masters) Finished(app yarnid.App) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range m.renewals.byApp[app] {
		if r.apps--; r.apps == 0 {
			takers := r.takers
			m.work.Go(func() { m.retire(r, takers) })
		}
	}
	delete(m.renewals.byApp, app)
	m.stopReplacing(app)
}

// retire stops renewing a token that no application uses, and cancels it if
// they all allowed that. It waits first, as agents need the token to upload logs.
// If a further application takes the token meanwhile, its end starts a new wait.
func (m *Masters) retire(r *renewal, takers int) {
	if !pause(m.ctx, m.config.Settings.KeepTokens) {
		return
	}
	m.mu.Lock()
	unused := r.takers == takers
	if unused {
		r.stop()
		m.renewals.remove(r)
	}
	cancelIt := unused && !r.outlives
	m.mu.Unlock()
	if !cancelIt {
		return
	}
	if err := m.callIssuer(m.ctx, r, func(ctx context.Context) error { return r.renewer.Cancel(ctx, r.token) }); err != nil {
		m.config.Log.Warn("could not cancel a token, which will expire by itself", "kind", r.token.Kind, "service", r.token.Service, "cause", err)
	}
}

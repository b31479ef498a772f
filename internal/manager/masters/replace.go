package masters

import (
	"context"
	"time"

	"heddle/internal/hadoop/dfs"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
)

// replaceAhead is how long before the end of its life a token is replaced, as in Hadoop.
const replaceAhead = 3 * time.Hour

// Obtainer gets an HDFS token for a user, from the NameNode of a service or, if that is empty, the default one.
type Obtainer func(ctx context.Context, user, service string) (token.Token, error)

// SystemTokens are all the tokens that the manager has obtained for applications. Nobody changes them.
type SystemTokens struct {
	// Sequence changes whenever they do, so that a node is sent them only then.
	Sequence int64
	Apps     []*yarnpb.SystemCredentialsForAppsProto
}

// replacement holds the tokens obtained for one application.
type replacement struct {
	stop   context.CancelFunc
	tokens token.Credentials
}

// SystemTokens returns nil until there have been any.
func (m *Masters) SystemTokens() *SystemTokens { return m.system.Load() }

// startReplacing keeps an application supplied with HDFS tokens. The caller holds the mutex.
func (m *Masters) startReplacing(app yarnid.App, user string, submitted launchContext) {
	ctx, stop := context.WithCancel(m.ctx)
	m.replacements[app] = &replacement{stop: stop}
	brought := false
	for _, t := range submitted.credentials.Tokens {
		if _, _, isHDFS := dfs.Life(t); isHDFS {
			brought = true
			m.work.Go(func() { m.keepReplacing(ctx, app, user, t) })
		}
	}
	if !brought && m.config.ObtainFirst {
		m.work.Go(func() { m.keepReplacing(ctx, app, user, token.Token{}) })
	}
}

// keepReplacing replaces a token, and each of its successors, before it reaches its maximum life.
func (m *Masters) keepReplacing(ctx context.Context, app yarnid.App, user string, t token.Token) {
	for wait, retry := untilReplacement(t), renewRetry; pause(ctx, wait); {
		var fresh token.Token
		err := m.renewing.call(ctx, func() (err error) {
			ctx, cancel := context.WithTimeout(ctx, renewTimeout)
			defer cancel()
			fresh, err = m.config.Obtain(ctx, user, t.Service)
			return err
		})
		switch {
		case ctx.Err() != nil:
		case err != nil:
			m.config.Log.Warn("could not get a new HDFS token as a proxy user; trying again", "app", app, "user", user, "cause", err)
			wait, retry = retry, min(2*retry, replaceAhead/6)
		default:
			m.adopt(ctx, app, user, fresh)
			t, wait, retry = fresh, max(untilReplacement(fresh), time.Second), renewRetry
		}
	}
}

func untilReplacement(t token.Token) time.Duration {
	issued, last, ok := dfs.Life(t)
	if !ok {
		return 0
	}
	return time.Until(last) - min(replaceAhead, last.Sub(issued)/4)
}

// adopt renews a new token as one of the application's, and offers it to the nodes.
func (m *Masters) adopt(ctx context.Context, app yarnid.App, user string, fresh token.Token) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if ctx.Err() != nil { // the application has ended
		return
	}
	m.keep(app, user, fresh, true)
	m.replacements[app].tokens.Add(fresh.Service, fresh)
	m.publish()
	m.config.Log.Info("got a new HDFS token", "app", app, "service", fresh.Service)
}

// stopReplacing leaves the tokens on offer for as long as nodes may need them for logs. The caller holds the mutex.
func (m *Masters) stopReplacing(app yarnid.App) {
	r := m.replacements[app]
	if r == nil {
		return
	}
	r.stop()
	if len(r.tokens.Tokens) == 0 {
		delete(m.replacements, app)
		return
	}
	m.work.Go(func() {
		pause(m.ctx, m.config.Settings.KeepTokens)
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.replacements, app)
		m.publish()
	})
}

// publish numbers the tokens by the clock, so that no term repeats another's number. The caller holds the mutex.
func (m *Masters) publish() {
	system := &SystemTokens{Sequence: time.Now().UnixNano()}
	for app, r := range m.replacements {
		if len(r.tokens.Tokens) > 0 {
			system.Apps = append(system.Apps, &yarnpb.SystemCredentialsForAppsProto{AppId: yarnpb.NewAppID(app), CredentialsForApp: r.tokens.Marshal()})
		}
	}
	m.system.Store(system)
}

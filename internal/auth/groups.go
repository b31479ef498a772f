package auth

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"heddle/internal/hadoop/conf"
)

// Bounds on what clients, who choose their own user names, can make a lookup cost.
const (
	maxCachedUsers  = 100_000
	maxGroupLookups = 8
	maxUserLength   = 256
)

// GroupOptions configure Groups.
type GroupOptions struct {
	// Static has the users whose groups are fixed, and not looked up.
	Static map[string][]string
	// TTL is how long groups are cached, and NegativeTTL how long having none is.
	TTL, NegativeTTL time.Duration
	// Timeout bounds one lookup; zero means ten seconds.
	Timeout time.Duration
}

// ReadGroupOptions reads Hadoop's keys for groups.
func ReadGroupOptions(r *conf.Reader) GroupOptions {
	const providerKey = "hadoop.security.group.mapping"
	if class := r.String(providerKey, ""); class != "" && !strings.Contains(class, "BasedUnixGroupsMapping") {
		r.Warnf(providerKey, "heddle does not run %s; it takes groups from the operating system, so give this machine LDAP through NSS", class)
	}
	return GroupOptions{
		Static:      conf.Get(r, "hadoop.user.group.static.mapping.overrides", map[string][]string{"dr.who": nil}, parseStaticGroups),
		TTL:         r.Duration("hadoop.security.groups.cache.secs", 300*time.Second, time.Second),
		NegativeTTL: r.Duration("hadoop.security.groups.negative-cache.secs", 30*time.Second, time.Second),
		Timeout:     r.Duration("hadoop.security.groups.shell.command.timeout", 0, time.Millisecond),
	}
}

func parseStaticGroups(text string) (map[string][]string, error) {
	static := map[string][]string{}
	for entry := range strings.SplitSeq(text, ";") {
		user, groups, _ := strings.Cut(entry, "=")
		if strings.TrimSpace(entry) == "" {
			continue
		}
		if user = strings.TrimSpace(user); user == "" || strings.Contains(groups, "=") {
			return nil, fmt.Errorf("%q is not USER=GROUPS; write entries such as alice=ops,dev;bob=", strings.TrimSpace(entry))
		}
		static[user] = conf.SplitList(groups)
	}
	return static, nil
}

// Groups finds users' groups, and caches them. Any goroutine may use it, but a
// lookup can run a program, so the manager's loop must not.
type Groups struct {
	lookup  func(ctx context.Context, user string) ([]string, error)
	now     func() time.Time
	slots   chan struct{}
	flights singleflight.Group

	mu      sync.Mutex
	options GroupOptions
	cache   map[string]cachedGroups
}

type cachedGroups struct {
	groups []string
	at     time.Time
}

// NewGroups returns a Groups that asks the operating system.
func NewGroups(options GroupOptions) *Groups {
	g := &Groups{lookup: systemGroups, now: time.Now, slots: make(chan struct{}, maxGroupLookups)}
	g.Reset(options)
	return g
}

// Reset takes new options and empties the cache, for -refreshUserToGroupsMappings.
func (g *Groups) Reset(options GroupOptions) {
	if options.Timeout <= 0 {
		options.Timeout = 10 * time.Second
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.options, g.cache = options, map[string]cachedGroups{}
}

// Of returns a user's groups, the primary one first; do not change them. An
// unknown user has none. An error means that the lookup itself failed.
func (g *Groups) Of(ctx context.Context, user string) ([]string, error) {
	if groups, ok := g.cached(user); ok || len(user) > maxUserLength {
		return groups, nil
	}
	select {
	case result := <-g.flights.DoChan(user, func() (any, error) { return g.load(context.WithoutCancel(ctx), user) }):
		groups, _ := result.Val.([]string)
		return groups, result.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (g *Groups) cached(user string) ([]string, bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if groups, ok := g.options.Static[user]; ok {
		return groups, true
	}
	entry, ok := g.cache[user]
	ttl := g.options.TTL
	if len(entry.groups) == 0 {
		ttl = g.options.NegativeTTL
	}
	return entry.groups, ok && g.now().Sub(entry.at) < ttl
}

func (g *Groups) load(ctx context.Context, user string) (groups []string, err error) {
	g.mu.Lock()
	timeout, cache := g.options.Timeout, g.cache // after a Reset, the answer goes to the discarded cache
	g.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	select {
	case g.slots <- struct{}{}:
		groups, err = g.lookup(ctx, user)
		<-g.slots
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		err = fmt.Errorf("no answer in %v", timeout)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot look up the groups of %s: %w", user, err)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(cache) >= maxCachedUsers {
		clear(cache)
	}
	cache[user] = cachedGroups{groups, g.now()}
	return groups, nil
}

// systemGroups goes through id and getent, since a static binary has no NSS.
func systemGroups(ctx context.Context, user string) ([]string, error) {
	if user == "" || strings.ContainsRune(user, 0) {
		return nil, nil
	}
	// id also takes a number for a user id, which must not lend that user's groups.
	if strings.Trim(user, "+0123456789 \t\n\v\f\r") == "" {
		if name, err := query(ctx, "id", "-un", "--", user); err != nil || strings.TrimSpace(name) != user {
			return nil, err
		}
	}
	out, err := query(ctx, "id", "-G", "--", user)
	ids := strings.Fields(out)
	if len(ids) == 0 {
		return nil, err
	}
	// getent, unlike id -Gn, keeps a name such as "domain users" whole.
	entries, err := query(ctx, "getent", append([]string{"group"}, ids...)...)
	if errors.Is(err, exec.ErrNotFound) {
		out, err = query(ctx, "id", "-Gn", "--", user)
		return strings.Fields(out), err
	}
	for entry := range strings.Lines(entries) {
		if fields := strings.SplitN(entry, ":", 4); len(fields) == 4 && slices.Contains(ids, fields[2]) {
			ids[slices.Index(ids, fields[2])] = strings.Clone(fields[0])
		}
	}
	return ids, err
}

// query returns a program's output. These programs exit with a failure to say
// "not found", which is no error here.
func query(ctx context.Context, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		err = nil
	}
	return string(out), err
}

// Package dfs reads and writes files on HDFS, over RPC (hdfs:) or HTTP
// (webhdfs: and swebhdfs:), and keeps users' delegation tokens for it alive.
package dfs

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/token"
)

// FS is one file system, as one user sees it. Paths are absolute. Errors match
// fs.ErrNotExist, fs.ErrExist and fs.ErrPermission where those apply. It is
// for one goroutine at a time.
type FS interface {
	Stat(path string) (fs.FileInfo, error)
	ReadDir(path string) ([]fs.FileInfo, error)
	Open(path string) (io.ReadSeekCloser, error)
	MkdirAll(path string, perm fs.FileMode) error
	// Create makes a new file, which is complete only if Close succeeds.
	Create(path string, perm fs.FileMode) (io.WriteCloser, error)
	// Rename replaces any file at to.
	Rename(from, to string) error
	RemoveAll(path string) error
	Close() error
}

// scheme is one way of reaching HDFS.
type scheme struct{ name, port, tokenKind string }

var schemes = []scheme{
	{"hdfs", "8020", "HDFS_DELEGATION_TOKEN"},
	{"webhdfs", "9870", "WEBHDFS delegation"},
	{"swebhdfs", "9871", "SWEBHDFS delegation"},
}

// Serves reports whether a Connector can open URLs of this scheme.
func Serves(name string) bool {
	return slices.ContainsFunc(schemes, func(s scheme) bool { return s.name == name })
}

// TokenKinds lists the kinds of token that a Connector can renew and cancel.
func TokenKinds() []string {
	kinds := make([]string, len(schemes))
	for i, s := range schemes {
		kinds[i] = s.tokenKind
	}
	return kinds
}

// stallTimeout is how long a server may say nothing before a transfer fails.
const stallTimeout = 2 * time.Minute

// Connector knows a site's file systems, and how this process authenticates.
type Connector struct {
	// Default is fs.defaultFS, which gives its host to a URL that has none.
	Default url.URL
	// NameNodes has the addresses behind each name service, by scheme://name.
	NameNodes map[string][]string
	// Failover is for hdfs:, and WebFailover for the other schemes.
	Failover, WebFailover Failover
	// DataProtection is the strongest level in dfs.data.transfer.protection, if any.
	DataProtection string
	// DataNodesByName is dfs.client.use.datanode.hostname.
	DataNodesByName bool

	// Login and Transport authenticate as this process. PlainTransport does not.
	Login                     ipc.Login
	Transport, PlainTransport http.RoundTripper
}

// site is one HDFS, by one scheme.
type site struct {
	scheme
	authority string
	addresses []string
	ha        bool
	failover  Failover
	active    int // in addresses: the one to try first
}

func (c *Connector) locate(name, authority string) (site, error) {
	i := slices.IndexFunc(schemes, func(s scheme) bool { return s.name == name })
	if i < 0 {
		return site{}, fmt.Errorf("%s: is not a scheme of HDFS", name)
	}
	if authority == "" && c.Default.Scheme == name {
		authority = c.Default.Host
	}
	u := url.URL{Host: authority}
	if u.Hostname() == "" {
		return site{}, fmt.Errorf("the %s: URL names no host, and neither does fs.defaultFS", name)
	}
	if addresses := c.NameNodes[name+"://"+u.Hostname()]; len(addresses) > 0 {
		s := site{scheme: schemes[i], authority: u.Hostname(), addresses: addresses, ha: true, failover: c.WebFailover}
		if name == "hdfs" {
			s.failover = c.Failover
		}
		return s, nil
	}
	return site{scheme: schemes[i], authority: authority, addresses: []string{net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), schemes[i].port))}}, nil
}

// token finds the token that was issued for this site.
func (s *site) token(ctx context.Context, credentials token.Credentials) *token.Token {
	services := []string{"ha-" + s.name + ":" + s.authority}
	for _, address := range s.addresses {
		byIP, _ := token.Service(ctx, address, true) // if the name is unknown, connecting says so
		services = append(services, strings.ToLower(address), cmp.Or(byIP, address))
	}
	for _, t := range credentials.OfKind(s.tokenKind) {
		if slices.Contains(services, t.Service) {
			return &t
		}
	}
	return nil
}

// Open connects to the file system of u as user: with the matching token among
// credentials or, without Kerberos, by name. It never lends this process's own
// identity. When ctx ends, so does everything in progress on the file system.
func (c *Connector) Open(ctx context.Context, u *url.URL, user string, credentials token.Credentials) (FS, error) {
	s, err := c.locate(u.Scheme, u.Host)
	if err != nil {
		return nil, err
	}
	t := s.token(ctx, credentials)
	if t == nil && c.Login.RefuseSimple {
		return nil, fmt.Errorf("%w: the application has no %s for %s://%s; with Spark, list it in spark.kerberos.access.hadoopFileSystems",
			fs.ErrPermission, s.tokenKind, s.name, s.authority)
	}
	if s.name == "hdfs" {
		return c.openRPC(ctx, s, ipc.Login{User: user, Token: t, Protection: c.Login.Protection, RefuseSimple: c.Login.RefuseSimple})
	}
	identity := url.Values{"user.name": {user}}
	if t != nil {
		identity = url.Values{"delegation": {t.Encode()}}
	}
	return &webFS{ctx: ctx, site: s, identity: identity, nameNode: c.PlainTransport, dataNode: c.PlainTransport}, nil
}

// OpenAsSelf is like Open, with this process's own identity.
func (c *Connector) OpenAsSelf(ctx context.Context, u *url.URL) (FS, error) {
	s, err := c.locate(u.Scheme, u.Host)
	if err != nil {
		return nil, err
	}
	if s.name == "hdfs" {
		return c.openRPC(ctx, s, c.Login)
	}
	return c.ownWebFS(ctx, s), nil
}

func (c *Connector) ownWebFS(ctx context.Context, s site) *webFS {
	return &webFS{ctx: ctx, site: s, nameNode: c.Transport, dataNode: c.PlainTransport}
}

// Package client is the Go client of a manager and its agents.
//
// Like Hadoop's clients, it submits and kills applications over RPC. It reads
// views, and changes the policy, through /api/v1.
package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"heddle/internal/auth/security"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/site"
)

// failoverPatience is how long a call waits for one of several managers to lead.
const failoverPatience = 30 * time.Second

// ErrUnreachable means that no manager answered, or none of them was the leader.
var ErrUnreachable = errors.New("cannot reach the manager")

// Client talks to the cluster that a site describes. It is safe for concurrent use.
type Client struct {
	site     *site.Site
	security *security.Provider
	http     *http.Client
	patience time.Duration
}

// New returns a client that has not connected yet.
func New(s *site.Site) (*Client, error) {
	settings, problems := s.Security()
	if err := problems.Err(); err != nil {
		return nil, err
	}
	provider, err := security.New(settings, security.Client)
	if err != nil {
		return nil, err
	}
	c := &Client{site: s, security: provider, http: &http.Client{Transport: provider.Transport()}}
	if s.HA {
		c.patience = failoverPatience
	}
	return c, nil
}

// Site returns the site that c was made for.
func (c *Client) Site() *site.Site { return c.site }

// Close drops the client's connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

func (c *Client) addresses(of func(site.ManagerAddresses) string) []string {
	addresses := make([]string, len(c.site.Managers))
	for i, m := range c.site.Managers {
		addresses[i] = of(m)
	}
	return addresses
}

func (c *Client) call(ctx context.Context, method string, request, reply proto.Message) error {
	addresses := c.leaderFirst(ctx, func(m site.ManagerAddresses) string { return m.Client })
	rpc := ipc.NewClient(ipc.ClientConfig{
		Addresses: addresses, Protocol: yarnpb.ClientProtocol, Login: c.security.Login(), Patience: c.patience,
	})
	defer rpc.Close()
	err := rpc.Call(ctx, method, request, reply)
	if err != nil && ctx.Err() == nil && ipc.Transient(err) && !errors.Is(err, ipc.Retriable) {
		return c.unreachable(addresses, err)
	}
	if refusal, ok := errors.AsType[*ipc.Error](err); ok {
		// A denial names its Java class for the sake of Hadoop's scripts.
		refusal.Message = strings.TrimPrefix(refusal.Message, string(ipc.AccessControl)+": ")
	}
	return err
}

func (c *Client) unreachable(addresses []string, cause error) error {
	advice := "Start one with `heddle up`, or name your cluster's folder with --conf."
	if !c.site.Builtin() {
		advice = fmt.Sprintf("Check that it is running, and that the addresses in %s are its own.", c.site.ConfDir)
	}
	return fmt.Errorf("%w at %s: %w\n%s", ErrUnreachable, strings.Join(addresses, " or "), cause, advice)
}

// sleep waits, and is false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

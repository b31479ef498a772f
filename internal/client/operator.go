package client

import (
	"context"
	"net/url"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/view"
	"heddle/internal/usage"
)

// Usage returns a report from the ledger; usage.ParseQuery lists the parameters.
func (c *Client) Usage(ctx context.Context, parameters url.Values) (*usage.Report, error) {
	return fetch[*usage.Report](ctx, c, get("usage", parameters))
}

// Cluster returns the cluster's totals.
func (c *Client) Cluster(ctx context.Context) (view.Cluster, error) {
	return fetch[view.Cluster](ctx, c, get("cluster", nil))
}

// Containers returns an application's containers.
func (c *Client) Containers(ctx context.Context, id yarnid.App) (view.Containers, error) {
	return fetch[view.Containers](ctx, c, get("apps/"+id.String()+"/containers", nil))
}

// Move puts an application into another queue.
func (c *Client) Move(ctx context.Context, id yarnid.App, queue string) (view.App, error) {
	return fetch[view.App](ctx, c, post("apps/"+id.String()+"/move", nil, map[string]string{"queue": queue}))
}

// Node returns one node, by "host:port".
func (c *Client) Node(ctx context.Context, id string) (view.Node, error) {
	return fetch[view.Node](ctx, c, get("nodes/"+url.PathEscape(id), nil))
}

// Drain stops new work from going to nodes, each a host or host:port. An empty timeout is none.
func (c *Client) Drain(ctx context.Context, nodes []string, reason, timeout string) ([]view.Node, error) {
	return fetch[[]view.Node](ctx, c, post("nodes/drain", nil, map[string]any{"nodes": nodes, "reason": reason, "timeout": timeout}))
}

// Resume undoes Drain.
func (c *Client) Resume(ctx context.Context, nodes []string) ([]view.Node, error) {
	return fetch[[]view.Node](ctx, c, post("nodes/resume", nil, map[string]any{"nodes": nodes}))
}

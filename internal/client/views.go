package client

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/view"
)

// AppFilter narrows a listing. Empty fields match everything.
type AppFilter struct {
	States      []string
	User, Queue string
	// Name is a part of the name. With Since, a time in RFC 3339, the ledger is searched too.
	Name, Since string
}

// Apps returns applications, oldest first.
func (c *Client) Apps(ctx context.Context, f AppFilter) ([]view.App, error) {
	return fetch[[]view.App](ctx, c, get("apps", query("states", strings.Join(f.States, ","), "user", f.User, "queue", f.Queue,
		"nameContains", f.Name, "since", f.Since)))
}

// App returns one application.
func (c *Client) App(ctx context.Context, id yarnid.App) (view.App, error) {
	return fetch[view.App](ctx, c, get("apps/"+id.String(), nil))
}

// Explain says why an application waits.
func (c *Client) Explain(ctx context.Context, id yarnid.App) (view.Explanation, error) {
	return fetch[view.Explanation](ctx, c, get("apps/"+id.String()+"/explain", nil))
}

// Queues returns every queue, each before its children.
func (c *Client) Queues(ctx context.Context) ([]view.Queue, error) {
	return fetch[[]view.Queue](ctx, c, get("queues", nil))
}

// Nodes returns every node.
func (c *Client) Nodes(ctx context.Context) ([]view.Node, error) {
	return fetch[[]view.Node](ctx, c, get("nodes", nil))
}

// Partitions returns the partitions, and the nodes assigned to them.
func (c *Client) Partitions(ctx context.Context) (view.Labels, error) {
	return fetch[view.Labels](ctx, c, get("partitions", nil))
}

// AddPartitions declares partitions.
func (c *Client) AddPartitions(ctx context.Context, names []string, exclusive bool) error {
	var partitions []map[string]any
	for _, name := range names {
		partitions = append(partitions, map[string]any{"name": name, "exclusive": exclusive})
	}
	_, err := c.manager(ctx, post("partitions", nil, partitions))
	return err
}

// RemovePartition removes a partition.
func (c *Client) RemovePartition(ctx context.Context, name string) error {
	_, err := c.manager(ctx, request{method: http.MethodDelete, path: "partitions/" + url.PathEscape(name)})
	return err
}

// AssignNodes puts nodes, each a host or host:port, in a partition.
func (c *Client) AssignNodes(ctx context.Context, partition string, nodes []string) error {
	assignments := map[string]string{}
	for _, node := range nodes {
		assignments[node] = partition
	}
	_, err := c.manager(ctx, post("partitions/assignments", nil, assignments))
	return err
}

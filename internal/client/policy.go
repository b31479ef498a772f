package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"heddle/internal/hadoop/conf"
	"heddle/internal/manager/view"
	"heddle/internal/policy"
)

// ChangeOptions apply to any change of the policy.
type ChangeOptions struct {
	// DryRun previews the change instead of making it.
	DryRun bool
	// Base, unless it is 0, is the version that must be in force.
	Base int64
	// From, unless it is 0, is the version that the change was written against. Later changes are then kept.
	From    int64
	Comment string
}

func (o ChangeOptions) query(pairs ...string) url.Values {
	if o.DryRun {
		pairs = append(pairs, "dryRun", "true")
	}
	return query(append(pairs, "base", number(o.Base), "from", number(o.From), "comment", o.Comment)...)
}

// number writes a parameter for which 0 means none.
func number(n int64) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatInt(n, 10)
}

// ReplacePolicy makes a document the whole policy. file is what problems call it.
func (c *Client) ReplacePolicy(ctx context.Context, file string, document *conf.Config, o ChangeOptions) (view.Plan, error) {
	r := request{
		method: http.MethodPost, path: "policy/apply", query: o.query("file", file),
		format: "application/xml", body: document.XMLInPlace(file),
	}
	if o.DryRun {
		r.path = "policy/plan"
	}
	return fetch[view.Plan](ctx, c, r)
}

// Rollback brings back an earlier version, as a new one.
func (c *Client) Rollback(ctx context.Context, version int64, o ChangeOptions) (view.Plan, error) {
	return fetch[view.Plan](ctx, c, request{method: http.MethodPost, path: "policy/rollback", query: o.query("version", number(version))})
}

// History returns the versions of the policy that are kept.
func (c *Client) History(ctx context.Context) ([]view.Version, error) {
	return fetch[[]view.Version](ctx, c, get("policy/history", nil))
}

// Export returns a version of the policy as XML; 0 is the one in force.
func (c *Client) Export(ctx context.Context, version int64) ([]byte, error) {
	r := get("policy", query("version", number(version)))
	r.format = "application/xml"
	return c.manager(ctx, r)
}

// EditPolicy changes part of the policy.
func (c *Client) EditPolicy(ctx context.Context, change policy.Change, o ChangeOptions) (view.Plan, error) {
	return fetch[view.Plan](ctx, c, post("policy/edit", o.query(), change))
}

// ResetPolicy makes the manager's own file the policy again, over any edits.
func (c *Client) ResetPolicy(ctx context.Context) error {
	_, err := c.manager(ctx, request{method: http.MethodGet, path: "/ws/v1/cluster/scheduler-conf/format"})
	return err
}

// Mappings returns the placement rules, in the order in which they are tried.
func (c *Client) Mappings(ctx context.Context) ([]policy.Rule, error) {
	return fetch[[]policy.Rule](ctx, c, get("mappings", nil))
}

// Place says where an application would go. name and queue may be empty.
func (c *Client) Place(ctx context.Context, user, name, queue string) (policy.Placement, error) {
	return fetch[policy.Placement](ctx, c, get("mappings/test", query("user", user, "name", name, "queue", queue)))
}

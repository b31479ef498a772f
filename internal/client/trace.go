package client

import "context"

// Trace returns the JSON of a view.Trace.
func (c *Client) Trace(ctx context.Context) ([]byte, error) { return c.manager(ctx, get("trace", nil)) }

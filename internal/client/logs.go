package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/view"
)

// agentPatience is how long a log that is being followed waits for its agent to return.
const agentPatience = time.Minute

// Log is one file of one container.
type Log struct {
	Container yarnid.Container `json:"container"`
	Node      string           `json:"node"`
	File      string           `json:"file"`
	Size      int64            `json:"size"`

	server string // the HTTP address of an agent that has it
	owner  string
}

// Logs lists the log files of an application. With an error, it still returns
// those of the nodes that answered.
func (c *Client) Logs(ctx context.Context, app view.App) ([]Log, error) {
	servers, err := c.logServers(ctx, app)
	if err != nil {
		return nil, err
	}
	var logs []Log
	var failures error
	for _, server := range servers {
		found, err := c.listLogs(ctx, server, app, false)
		logs, failures = append(logs, found...), errors.Join(failures, err)
	}
	if app.State.Final() {
		if aggregated := c.aggregatedLogs(ctx, app); len(aggregated) > 0 {
			logs, failures = append(logs, aggregated...), nil
		}
	}
	slices.SortStableFunc(logs, compareLogs)
	return slices.CompactFunc(logs, func(a, b Log) bool { return compareLogs(a, b) == 0 }), failures
}

func compareLogs(a, b Log) int {
	return cmp.Or(a.Container.Compare(b.Container), cmp.Compare(a.File, b.File))
}

// logServers returns the HTTP addresses of the nodes that the application ran on.
func (c *Client) logServers(ctx context.Context, app view.App) ([]string, error) {
	containers, err := fetch[view.Containers](ctx, c, get("apps/"+app.ID.String()+"/containers", nil))
	servers := slices.Collect(maps.Values(containers.Nodes))
	for _, attempt := range app.Attempts {
		if _, known := containers.Nodes[attempt.Node]; !known && attempt.NodeHTTPAddress != "" {
			servers = append(servers, attempt.NodeHTTPAddress)
		}
	}
	slices.Sort(servers)
	return slices.Compact(servers), err
}

// aggregatedLogs asks a running agent for what every node has uploaded. On a
// cluster without aggregation there is nothing.
func (c *Client) aggregatedLogs(ctx context.Context, app view.App) []Log {
	nodes, _ := c.Nodes(ctx)
	nodes = slices.DeleteFunc(nodes, func(n view.Node) bool { return n.State != view.NodeRunning })
	for _, node := range nodes[:min(len(nodes), 3)] {
		if logs, err := c.listLogs(ctx, node.HTTPAddress, app, true); err == nil {
			return logs
		}
	}
	return nil
}

func (c *Client) listLogs(ctx context.Context, server string, app view.App, aggregated bool) ([]Log, error) {
	var listing struct {
		Containers []struct {
			ContainerID yarnid.Container
			NodeID      string
			Files       []struct {
				Name string
				Size int64
			}
		}
	}
	answer, err := c.read(ctx, c.site.WebURL(server),
		get("/api/v1/apps/"+app.ID.String()+"/logs", query("owner", app.User, "aggregated", strconv.FormatBool(aggregated))))
	if err == nil {
		err = json.Unmarshal(answer, &listing)
	}
	if _, down := errors.AsType[*net.OpError](err); down {
		return nil, fmt.Errorf("the agent at %s is down; its logs can be read once it is back or, if they were aggregated, while any agent runs: %w", server, err)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot list the logs on %s (if that is Hadoop's NodeManager, use `yarn logs`): %w", server, err)
	}
	var logs []Log
	for _, container := range listing.Containers {
		for _, f := range container.Files {
			logs = append(logs, Log{container.ContainerID, container.NodeID, f.Name, f.Size, server, app.User})
		}
	}
	return logs, nil
}

// CopyLog writes a log to w, from an offset. With follow it goes on until the
// container ends, through a restart of its agent.
func (c *Client) CopyLog(ctx context.Context, w io.Writer, log Log, offset int64, follow bool) error {
	out := &countingWriter{w: w}
	path := "/api/v1/containers/" + log.Container.String() + "/logs/" + url.PathEscape(log.File)
	for lastAnswer := time.Now(); ; {
		resp, err := c.open(ctx, c.site.WebURL(log.server), get(path, query(
			"offset", strconv.FormatInt(offset+out.written, 10), "follow", strconv.FormatBool(follow), "owner", log.owner)))
		if err == nil {
			_, err = io.Copy(out, resp.Body)
			resp.Body.Close()
			lastAnswer = time.Now()
		}
		refusal, refused := errors.AsType[*Refusal](err)
		final := !follow || out.err != nil || refused && refusal.Status != http.StatusServiceUnavailable
		if err == nil || final || time.Since(lastAnswer) > agentPatience || !sleep(ctx, 250*time.Millisecond) {
			return err
		}
	}
}

// countingWriter tells a failure to write from a failure to read.
type countingWriter struct {
	w       io.Writer
	written int64
	err     error
}

func (c *countingWriter) Write(p []byte) (n int, err error) {
	n, c.err = c.w.Write(p)
	c.written += int64(n)
	return n, c.err
}

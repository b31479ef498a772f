package web

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"heddle/internal/api/httpx"
	"heddle/internal/api/service"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/view"
)

const (
	// gonePatience is for a node that sends no heartbeats, but may still serve logs.
	gonePatience = 2 * time.Second
	// surveyPatience bounds the asking of all an application's nodes, agentsAtOnce at a time.
	surveyPatience = 20 * time.Second
	agentsAtOnce   = 32
	// archivePatience allows for reading HDFS up to a file, through one of archiveReaders agents.
	archivePatience = 30 * time.Second
	archiveReaders  = 3
)

// containerLogs are one container's files, as an agent lists them.
type containerLogs struct {
	ID                  yarnid.Container `json:"containerId"`
	Node                string           `json:"nodeId"`
	Running, Aggregated bool
	Files               []logFile

	// address is that agent's.
	address string
}

type logFile struct {
	Name string
	Size int64
}

// A logFinder looks where `heddle logs` does: on an application's nodes, and among the aggregated logs.
type logFinder struct {
	ui         *UI
	call       *service.Call
	app        *view.App
	containers *view.Containers
}

func (ui *UI) newLogFinder(c *service.Call) (*logFinder, error) {
	app, err := c.ViewApp()
	if err != nil {
		return nil, err
	}
	containers, err := c.Loop.Containers(app.ID)
	return &logFinder{ui, c, app, containers}, err
}

// container returns the one that the path names, as far as the manager knows it: perhaps only its id.
func (f *logFinder) container() (c view.EndedContainer, err error) {
	if c.ID, err = yarnid.ParseContainer(f.call.R.PathValue("container")); err != nil {
		return c, httpx.BadRequest(err)
	}
	if c.ID.Attempt.App != f.app.ID {
		return c, httpx.Refuse(http.StatusNotFound, "%s is not a container of %s", c.ID, f.app.ID)
	}
	if i := slices.IndexFunc(f.containers.Live, func(live view.Container) bool { return live.ID == c.ID }); i >= 0 {
		c.Container = f.containers.Live[i]
	} else if i := slices.IndexFunc(f.containers.Ended, func(e view.EndedContainer) bool { return e.ID == c.ID }); i >= 0 {
		c = f.containers.Ended[i]
	} else if i := slices.IndexFunc(f.app.Attempts, func(a view.Attempt) bool { return a.Master == c.ID }); i >= 0 {
		c.Node = f.app.Attempts[i].Node
	} else if node := f.call.Query("node"); f.containers.Nodes[node] != "" {
		c.Node = node
	}
	return c, nil
}

func (f *logFinder) list(ctx context.Context, address string, aggregated bool, patience time.Duration) ([]containerLogs, error) {
	var listing struct{ Containers []containerLogs }
	query := url.Values{"owner": {f.app.User}, "aggregated": {strconv.FormatBool(aggregated)}}
	err := f.ui.decodeAgent(ctx, f.call, agentRequest{address, "/api/v1/apps/" + f.app.ID.String() + "/logs", query, patience}, &listing)
	for i := range listing.Containers {
		listing.Containers[i].address = address
	}
	return listing.Containers, err
}

func (f *logFinder) onNode(ctx context.Context, id string) ([]containerLogs, error) {
	address, patience, about := f.containers.Nodes[id], gonePatience, " is not registered, and"
	if node, err := f.call.Loop.Node(id); err == nil && node.State.Active() {
		address, patience, about = node.HTTPAddress, agentPatience, ":"
	} else if err == nil {
		about = " is " + strings.Replace(strings.ToLower(string(node.State)), "shutdown", "shut down", 1) + ", and"
	}
	found, err := f.list(ctx, address, false, patience)
	if err != nil {
		err = fmt.Errorf("node %s%s %w", id, about, err)
	}
	return found, err
}

// onNodes asks several at once, and stops early if enough says so of an answer.
func (f *logFinder) onNodes(nodes []string, enough func([]containerLogs) bool) ([]containerLogs, []error) {
	ctx, cancel := context.WithTimeout(f.call.R.Context(), surveyPatience)
	defer cancel()
	found, errs := make([][]containerLogs, len(nodes)), make([]error, len(nodes))
	var asking sync.WaitGroup
	slots := make(chan struct{}, agentsAtOnce)
	for i, node := range nodes {
		slots <- struct{}{}
		asking.Go(func() {
			if found[i], errs[i] = f.onNode(ctx, node); enough(found[i]) {
				cancel()
			}
			<-slots
		})
	}
	asking.Wait()
	return slices.Concat(found...), slices.DeleteFunc(errs, func(err error) bool { return err == nil })
}

// inArchive asks a running agent for what every node has aggregated.
func (f *logFinder) inArchive() (found []containerLogs, err error) {
	nodes, err := f.call.Loop.Nodes()
	nodes = slices.DeleteFunc(nodes, func(n *view.Node) bool { return n.State != view.NodeRunning })
	if err == nil && len(nodes) == 0 {
		err = errors.New("no agent is up to read them")
	}
	patience := archivePatience
	if f.app.LogAggregation == view.LogsDisabled { // The agents' own settings may say otherwise.
		patience = gonePatience
	}
	for _, node := range nodes[:min(len(nodes), archiveReaders)] {
		if found, err = f.list(f.call.R.Context(), node.HTTPAddress, true, patience); err == nil {
			break
		}
	}
	if err == nil || f.app.LogAggregation == view.LogsDisabled {
		return found, nil
	}
	return nil, fmt.Errorf("the aggregated logs cannot be listed: %w", err)
}

func (f *logFinder) nodes() []string { return slices.Sorted(maps.Keys(f.containers.Nodes)) }

// all lists every container's logs, oldest first, and says which places could not be asked.
func (f *logFinder) all() ([]containerLogs, []error) {
	found, errs := f.onNodes(f.nodes(), func([]containerLogs) bool { return false })
	if f.app.State.Final() || len(errs) > 0 {
		archived, err := f.inArchive()
		if found = append(found, archived...); err != nil {
			errs = append(errs, err)
		}
	}
	slices.SortStableFunc(found, func(a, b containerLogs) int { return a.ID.Compare(b.ID) })
	return slices.CompactFunc(found, func(a, b containerLogs) bool { return a.ID == b.ID }), errs
}

// find returns one container's logs, or why they cannot be had.
func (f *logFinder) find(c view.EndedContainer) (containerLogs, error) {
	wanted := func(logs containerLogs) bool { return logs.ID == c.ID && len(logs.Files) > 0 }
	nodes := []string{c.Node}
	if c.Node == "" {
		nodes = f.nodes()
	}
	found, errs := f.onNodes(nodes, func(some []containerLogs) bool { return slices.ContainsFunc(some, wanted) })
	if !slices.ContainsFunc(found, wanted) && !isLive(c) {
		var err error
		if found, err = f.inArchive(); err != nil {
			errs = append(errs, err)
		}
	}
	if i := slices.IndexFunc(found, wanted); i >= 0 {
		return found[i], nil
	}
	if len(errs) > 0 {
		return containerLogs{}, httpx.Refuse(http.StatusBadGateway, "%w%s", summarize(errs), f.aggregationNote())
	}
	return containerLogs{}, httpx.Refuse(http.StatusNotFound, "%s", f.whyNone(c))
}

func isLive(c view.EndedContainer) bool { return c.State != "" && c.State != view.ContainerComplete }

// summarize keeps the first few of many errors.
func summarize(errs []error) error {
	const most = 5
	if len(errs) > most {
		errs = append(errs[:most:most], fmt.Errorf("and %d more places could not be asked", len(errs)-most))
	}
	return errors.Join(errs...)
}

// aggregationNote says why there is no other copy than the node's.
func (f *logFinder) aggregationNote() string {
	switch status := f.app.LogAggregation; {
	case status == view.LogsDisabled:
		return "\nLogs are kept only on their node, since yarn.log-aggregation-enable is false."
	case !f.app.State.Final():
		return "\nA node aggregates its logs when the application ends."
	case status == view.LogsFailed:
		return "\nA node has failed to aggregate this application's logs."
	}
	return ""
}

// whyNone explains a container of which every place that was asked has no logs.
func (f *logFinder) whyNone(c view.EndedContainer) string {
	expiry := "they have expired (yarn.log-aggregation.retain-seconds), or were never aggregated"
	if f.app.LogAggregation == view.LogsDisabled {
		expiry = "they have been deleted (yarn.nodemanager.log.retain-seconds)"
	}
	if !f.app.State.Final() {
		expiry = "their node has lost them"
	}
	switch {
	case isLive(c):
		return "the container has not started yet"
	case c.State == "":
		return "no node has logs of this container: it never started, or " + expiry
	case c.ExitStatus >= 0:
		return "the container ran, but " + c.Node + " no longer has its logs: " + expiry
	}
	return fmt.Sprintf("the container %s, and %s has no logs of it: it never started, or %s", c.Outcome(), c.Node, expiry)
}

// open starts to read a file at an offset, which if negative counts from the end.
func (f *logFinder) open(logs containerLogs, file string, offset, limit int64) (*http.Response, error) {
	// The manager may ask with more rights than its caller's, so the name must stay a name.
	if slices.Contains(strings.Split(file, "/"), "..") {
		return nil, httpx.Refuse(http.StatusBadRequest, "%q is not the name of a log file", file)
	}
	query := url.Values{"owner": {f.app.User}, "offset": {strconv.FormatInt(offset, 10)}, "limit": {strconv.FormatInt(limit, 10)}}
	path := "/api/v1/containers/" + logs.ID.String() + "/logs/" + url.PathEscape(file)
	return f.ui.askAgent(f.call.R.Context(), f.call, agentRequest{logs.address, path, query, archivePatience})
}

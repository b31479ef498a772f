package web

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"heddle/internal/api/httpx"
	"heddle/internal/api/service"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/view"
)

const (
	agentPatience = 10 * time.Second
	// maxAgentAnswer bounds a listing, and one stretch of a log.
	maxAgentAnswer = 16 << 20
	logStretch     = 1 << 20
)

// A logSource is the agent to ask for one container's logs.
type logSource struct {
	App       *view.App
	Container yarnid.Container
	address   string
	query     url.Values
}

type logView struct {
	logSource
	File choice
	// Path serves the chosen file. Problem says why there is none.
	Path    string
	Problem error
	// NodePage is the node's own page, which Hadoop's NodeManager has too.
	NodePage string
}

func (ui *UI) logsPage(c *service.Call) error {
	source, err := findLogs(c)
	if err != nil {
		return err
	}
	page := logView{logSource: source}
	page.NodePage = c.URL(source.address) + "/node/containerlogs/" + source.Container.String() + "/" + source.App.User
	if ui.NameVisitors {
		page.NodePage += "?user.name=" + url.QueryEscape(c.Caller.User)
	}
	options, err := ui.logFiles(c, source)
	if page.Problem = err; len(options) > 0 {
		file := cmp.Or(c.Query("file"), options[0].Value)
		page.File = newChoice(c, "file", file, options)
		page.Path = "/api/v1/apps/" + source.App.ID.String() + "/logs/" + source.Container.String() + "/" + url.PathEscape(file)
	}
	return render(c, frame{Template: "logs", Tab: "apps", Title: "Logs of " + source.App.Name, Still: true, Page: page})
}

// logFiles lists a container's files, with the likeliest to be wanted first.
func (ui *UI) logFiles(c *service.Call, source logSource) ([]option, error) {
	var listing struct {
		Containers []struct {
			ContainerID yarnid.Container
			Files       []struct {
				Name string
				Size int64
			}
		}
	}
	err := ui.readAgent(c, source.address, "/api/v1/apps/"+source.App.ID.String()+"/logs", source.query, &listing)
	var options []option
	rank := map[string]int{}
	for _, container := range listing.Containers {
		for _, file := range container.Files {
			if container.ContainerID != source.Container {
				break
			}
			options = append(options, option{Value: file.Name, Label: file.Name})
			if rank[file.Name] = slices.Index([]string{"stderr", "stdout"}, file.Name); rank[file.Name] >= 0 && file.Size > 0 {
				rank[file.Name] += 2
			}
		}
	}
	slices.SortStableFunc(options, func(a, b option) int { return rank[b.Value] - rank[a.Value] })
	return options, err
}

// findLogs chooses the container's node or, if that has gone, any that can read aggregated logs.
func findLogs(c *service.Call) (logSource, error) {
	id, err := yarnid.ParseContainer(c.R.PathValue("container"))
	if err != nil {
		return logSource{}, httpx.BadRequest(err)
	}
	app, err := c.ViewApp()
	if err != nil {
		return logSource{}, err
	}
	if id.Attempt.App != app.ID {
		return logSource{}, httpx.Refuse(http.StatusNotFound, "%s is not a container of %s", id, app.ID)
	}
	source := logSource{App: app, Container: id, query: url.Values{"owner": {app.User}}}
	if node, err := c.Loop.Node(nodeOf(c, app, id)); err == nil && node.State.Active() {
		source.address = node.HTTPAddress
		return source, nil
	}
	nodes, err := c.Loop.Nodes()
	if i := slices.IndexFunc(nodes, func(n *view.Node) bool { return n.State == view.NodeRunning }); i >= 0 {
		source.address = nodes[i].HTTPAddress
		source.query.Set("aggregated", "true")
		return source, nil
	}
	return source, cmp.Or(err, httpx.Refuse(http.StatusNotFound, "the node of %s has gone, and no other is up to read its logs", id))
}

// nodeOf returns "" for a container that the manager has forgotten.
func nodeOf(c *service.Call, app *view.App, id yarnid.Container) string {
	if live, err := c.Loop.Container(id); err == nil {
		return live.Node
	}
	if i := slices.IndexFunc(app.Attempts, func(a view.Attempt) bool { return a.Master == id }); i >= 0 {
		return app.Attempts[i].Node
	}
	if all, err := c.Loop.Containers(app.ID); err == nil {
		if i := slices.IndexFunc(all.Ended, func(e view.EndedContainer) bool { return e.ID == id }); i >= 0 {
			return all.Ended[i].Node
		}
	}
	return ""
}

// relayLog passes on one stretch of a log, so a browser needs to reach only the manager.
func (ui *UI) relayLog(c *service.Call) error {
	source, err := findLogs(c)
	if err != nil {
		return err
	}
	// The manager may ask with more rights than its caller's, so the name must stay a name.
	file := c.R.PathValue("file")
	if slices.Contains(strings.Split(file, "/"), "..") {
		return httpx.Refuse(http.StatusBadRequest, "%q is not the name of a log file", file)
	}
	source.query.Set("offset", cmp.Or(c.Query("offset"), "0"))
	source.query.Set("limit", strconv.Itoa(logStretch))
	header, text, err := ui.askAgent(c, source.address, "/api/v1/containers/"+source.Container.String()+"/logs/"+url.PathEscape(file), source.query)
	if err != nil {
		return err
	}
	for _, name := range []string{"Heddle-Log-Offset", "Heddle-Container-Running"} {
		c.W.Header().Set(name, header.Get(name))
	}
	c.W.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = c.W.Write(text)
	return nil
}

func (ui *UI) readAgent(c *service.Call, address, path string, query url.Values, answer any) error {
	_, text, err := ui.askAgent(c, address, path, query)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, answer)
}

func (ui *UI) askAgent(c *service.Call, address, path string, query url.Values) (http.Header, []byte, error) {
	ctx, cancel := context.WithTimeout(c.R.Context(), agentPatience)
	defer cancel()
	query.Set("user.name", c.Caller.User)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.URL(address)+path+"?"+query.Encode(), nil)
	if err != nil {
		return nil, nil, err
	}
	request.Header.Set("Accept", "application/json")
	response, err := ui.Agents.RoundTrip(request)
	if err != nil {
		return nil, nil, httpx.Refuse(http.StatusBadGateway, "the agent at %s does not answer: %w", address, err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxAgentAnswer))
	if err == nil && response.StatusCode != http.StatusOK {
		err = httpx.Refuse(http.StatusBadGateway, "the agent at %s answers %s: %.200s", address, response.Status, text)
	}
	return response.Header, text, err
}

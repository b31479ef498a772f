package web

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"heddle/internal/api/httpx"
	"heddle/internal/api/service"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/view"
)

const (
	// pageStretch is how much of a log a page shows, and relayStretch how much the API gives at a time.
	pageStretch  = 128 << 10
	relayStretch = 1 << 20
	// beforeMatch is how much is shown above a line that was searched for.
	beforeMatch = 8 << 10
)

// containerLabel leaves out what all of an application's containers share.
func containerLabel(id yarnid.Container) string {
	label := fmt.Sprintf("%02d_%06d", id.Attempt.Seq, id.Seq())
	if id.Epoch() > 0 {
		return fmt.Sprintf("e%02d…%s", id.Epoch(), label)
	}
	return label
}

func fileSize(n int64) string {
	size, units := float64(n), []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for ; size >= 1024 && len(units) > 1; units = units[1:] {
		size /= 1024
	}
	return trimmed(size, 1) + " " + units[0]
}

type logIndex struct {
	App     *view.App
	Search  search
	Rows    []containerLogs
	Pager   pager
	Problem error
}

// allLogsPage asks the nodes, so it also lists the containers that the manager has forgotten.
func (ui *UI) allLogsPage(c *service.Call) error {
	finder, err := ui.newLogFinder(c)
	if err != nil {
		return err
	}
	rows, errs := finder.all()
	page := logIndex{App: finder.app, Search: newSearch(c, "Filter by container or node"), Problem: summarize(errs)}
	matches := page.Search.matcher()
	rows = slices.DeleteFunc(rows, func(logs containerLogs) bool { return !matches(logs.ID.String(), logs.Node) })
	page.Rows, page.Pager = paged(c, rows, rowsPerPage)
	return render(c, frame{Template: "all_logs", Tab: "apps", Title: "Logs of " + finder.app.Name, Still: true, Page: page})
}

type logView struct {
	App       *view.App
	Container view.EndedContainer
	Logs      containerLogs
	// Problem says why there are no logs, or no text.
	Problem error
	// NodePage is the node's own page, which Hadoop's NodeManager has too.
	NodePage string

	Files choice
	File  logFile
	// Source serves the file, and Link is its page.
	Source, Link string
	Search       search
	// The page has one of these.
	Stretch *stretch
	Found   *logMatches
}

// A stretch is the bytes from Start to End of a log. Match is a line to mark, if any.
type stretch struct {
	Start, End           int64
	Before, Match, After string
}

func (ui *UI) logsPage(c *service.Call) error {
	finder, err := ui.newLogFinder(c)
	if err != nil {
		return err
	}
	page := &logView{App: finder.app}
	if page.Container, err = finder.container(); err != nil {
		return err
	}
	if page.Logs, page.Problem = finder.find(page.Container); page.Problem == nil {
		page.Problem = page.read(c, finder)
	} else if isLive(page.Container) && httpx.Status(page.Problem) == http.StatusNotFound {
		c.W.Header().Set("Refresh", "3")
	}
	if address := cmp.Or(page.Logs.address, finder.containers.Nodes[page.Container.Node]); address != "" {
		page.NodePage = c.URL(address) + "/node/containerlogs/" + page.Container.ID.String() + "/" + url.PathEscape(page.App.User)
		if ui.NameVisitors {
			page.NodePage += "?user.name=" + url.QueryEscape(c.Caller.User)
		}
	}
	return render(c, frame{Template: "logs", Tab: "apps", Title: "Logs of " + page.App.Name, Still: true, Page: page})
}

// read fills in the chosen file.
func (v *logView) read(c *service.Call, finder *logFinder) (err error) {
	files := likeliestFirst(v.Logs.Files, v.Container.Failed() || v.Container.State == "" && outcome(v.App) == "failed")
	name, node := cmp.Or(c.Query("file"), files[0].Name), cmp.Or(v.Container.Node, v.Logs.Node)
	v.Files.Name = "file"
	for _, file := range files {
		query := url.Values{"file": {file.Name}, "node": {node}}
		link := logsPath(v.Logs.ID) + "?" + query.Encode()
		v.Files.Options = append(v.Files.Options, option{Label: file.Name + " · " + fileSize(file.Size), Link: link, Chosen: file.Name == name})
		if file.Name == name {
			v.File, v.Link, v.Search = file, link, search{Hint: "Search the whole file", Text: c.Query("q"), Others: query}
		}
	}
	if v.Link == "" {
		return fmt.Errorf("the container has no file %q", name)
	}
	v.Source = "/api/v1/apps/" + v.App.ID.String() + "/logs/" + v.Logs.ID.String() + "/" + url.PathEscape(name) + "?node=" + url.QueryEscape(node)
	if v.Search.Text != "" {
		v.Found, err = v.search(finder, v.position(c, "offset", 0), v.position(c, "line", 1))
	} else {
		v.Stretch, err = v.stretch(c, finder)
	}
	return err
}

// likeliestFirst puts first the files that have text and, after a failure, stderr before stdout.
func likeliestFirst(files []logFile, failed bool) []logFile {
	order := []string{"prelaunch.err", "stderr", "stdout"}
	if failed {
		order = []string{"stdout", "prelaunch.err", "stderr"}
	}
	rank := func(f logFile) int {
		place := slices.Index(order, f.Name)
		if place >= 0 && f.Size > 0 {
			place += len(order)
		}
		return place
	}
	return slices.SortedStableFunc(slices.Values(files), func(a, b logFile) int { return rank(b) - rank(a) })
}

// position reads a parameter that counts bytes or lines of the file. Nonsense is the fallback.
func (v *logView) position(c *service.Call, name string, fallback int64) int64 {
	if n, err := strconv.ParseInt(c.Query(name), 10, 64); err == nil && n >= 0 {
		return min(n, v.File.Size)
	}
	return fallback
}

// stretch reads whole lines: from offset, around match, or up to end.
func (v *logView) stretch(c *service.Call, finder *logFinder) (*stretch, error) {
	offset, match := v.position(c, "offset", -1), v.position(c, "match", -1)
	s := &stretch{End: v.position(c, "end", v.File.Size)}
	if s.Start = max(s.End-pageStretch, 0); offset >= 0 || match >= 0 {
		s.Start = max(offset, match-beforeMatch, 0)
		s.End = min(s.Start+pageStretch, v.File.Size)
	}
	response, err := finder.open(v.Logs, v.File.Name, s.Start, s.End-s.Start)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, s.End-s.Start))
	if err != nil {
		return nil, err
	}
	// Only the ends that were not asked for move, so that neighbouring stretches meet.
	if i := bytes.LastIndexByte(text, '\n'); i >= 0 && s.End < v.File.Size && (offset >= 0 || match >= 0) && s.Start+int64(i) >= match {
		text = text[:i+1]
	}
	if i := bytes.IndexByte(text, '\n') + 1; i < len(text) && s.Start > 0 && offset < 0 && (match < 0 || s.Start+int64(i) <= match) {
		text, s.Start = text[i:], s.Start+int64(i)
	}
	s.End = s.Start + int64(len(text))
	if match < s.Start || match >= s.End {
		s.Before = legible(text)
		return s, nil
	}
	at := int(match - s.Start)
	line, _, _ := bytes.Cut(text[at:], []byte("\n"))
	s.Before, s.Match, s.After = legible(text[:at]), legible(line), legible(text[at+len(line):])
	return s, nil
}

func legible(text []byte) string { return strings.ToValidUTF8(string(text), "\uFFFD") }

// relayLog passes on one stretch of a log, or all of it as a download, so a browser needs to reach only the manager.
func (ui *UI) relayLog(c *service.Call) error {
	finder, err := ui.newLogFinder(c)
	if err != nil {
		return err
	}
	container, err := finder.container()
	if err != nil {
		return err
	}
	offset, err := strconv.ParseInt(cmp.Or(c.Query("offset"), "0"), 10, 64)
	if err != nil {
		return httpx.Refuse(http.StatusBadRequest, "offset must be a whole number of bytes, not %q", c.Query("offset"))
	}
	// A log that is being followed is asked for every second, and needs no search.
	logs := containerLogs{ID: container.ID, address: container.NodeHTTPAddress}
	if !isLive(container) {
		if logs, err = finder.find(container); err != nil {
			return err
		}
	}
	file, limit, download := c.R.PathValue("file"), int64(relayStretch), c.Query("download") == "true"
	if download {
		limit = math.MaxInt64
	}
	response, err := finder.open(logs, file, offset, limit)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	for _, name := range []string{"Heddle-Log-Offset", "Heddle-Log-Size", "Heddle-Container-Running"} {
		c.W.Header().Set(name, response.Header.Get(name))
	}
	if c.W.Header().Set("Content-Type", "text/plain; charset=utf-8"); download {
		c.W.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": container.ID.String() + "." + file}))
	}
	if _, err := io.Copy(c.W, io.LimitReader(response.Body, limit)); err != nil {
		panic(http.ErrAbortHandler) // Only a broken connection can tell the caller that this is not all.
	}
	return nil
}

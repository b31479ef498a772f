package rest

import (
	"cmp"
	"errors"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"heddle/internal/api/httpx"
	"heddle/internal/api/service"
	"heddle/internal/manager/view"
)

// These are Hadoop's whole sets, which tools may name though heddle never shows some.
var (
	appStates     = []string{"NEW", "NEW_SAVING", "SUBMITTED", "ACCEPTED", "RUNNING", "FINISHED", "FAILED", "KILLED"}
	finalStatuses = []string{"UNDEFINED", "SUCCEEDED", "FAILED", "KILLED", "ENDED"}
	nodeStates    = []string{"NEW", "RUNNING", "UNHEALTHY", "DECOMMISSIONING", "DECOMMISSIONED", "LOST", "REBOOTED", "SHUTDOWN"}
)

// filterApps returns the applications that Hadoop's query parameters select.
// They come newest first, so that limit keeps the latest.
func filterApps(c *service.Call) ([]*view.App, error) {
	limit, err := number(c, "limit", 1, math.MaxInt)
	if err != nil {
		return nil, err
	}
	keep, err := appFilter(c)
	if err != nil {
		return nil, err
	}
	apps, err := c.Apps()
	apps = slices.DeleteFunc(apps, func(app *view.App) bool { return !keep(app) })
	slices.Reverse(apps)
	return apps[:min(int64(len(apps)), limit)], err
}

func appFilter(c *service.Call) (func(*view.App) bool, error) {
	states, statesErr := choices(c, appStates, "states", "state")
	statuses, statusErr := choices(c, finalStatuses, "finalStatus")
	started, startedErr := span(c, "startedTime")
	finished, finishedErr := span(c, "finishedTime")
	if err := errors.Join(statesErr, statusErr, startedErr, finishedErr); err != nil {
		return nil, err
	}
	user, name, queue := c.Query("user"), c.Query("name"), c.Query("queue")
	kinds, tags := c.List("applicationTypes"), c.List("applicationTags")
	if queue != "" {
		// A queue that has gone still names its finished applications.
		if q, err := c.Loop.Queue(queue); err == nil {
			queue = q.Path
		}
	}
	return func(app *view.App) bool {
		return admits(states, string(app.State)) && admits(statuses, string(app.FinalStatus)) &&
			admits(kinds, app.Type) && admits(tags, app.Tags...) &&
			cmp.Or(user, app.User) == app.User && cmp.Or(name, app.Name) == app.Name &&
			(queue == "" || service.InQueue(app.Queue, queue)) &&
			started(millis(app.Submitted)) && finished(millis(app.Finished))
	}, nil
}

// admits reports whether a filter is empty or has one of values, in any letter case.
func admits(filter []string, values ...string) bool {
	return len(filter) == 0 || slices.ContainsFunc(values, func(value string) bool { return indexFold(filter, value) >= 0 })
}

func indexFold(list []string, value string) int {
	return slices.IndexFunc(list, func(item string) bool { return strings.EqualFold(item, value) })
}

// choices returns the items of the named parameters, spelt as in allowed.
func choices(c *service.Call, allowed []string, names ...string) ([]string, error) {
	var chosen []string
	for _, name := range names {
		for _, item := range c.List(name) {
			spelt, err := oneOf(name, item, allowed)
			if err != nil {
				return nil, err
			}
			chosen = append(chosen, spelt)
		}
	}
	return chosen, nil
}

func oneOf(what, value string, allowed []string) (string, error) {
	if i := indexFold(allowed, value); i >= 0 {
		return allowed[i], nil
	}
	return "", httpx.Refuse(http.StatusBadRequest, "%s: %q is not one of %s", what, value, strings.Join(allowed, ", "))
}

// span reads the parameters nameBegin and nameEnd.
func span(c *service.Call, name string) (func(int64) bool, error) {
	begin, beginErr := number(c, name+"Begin", 0, 0)
	end, endErr := number(c, name+"End", 0, math.MaxInt64)
	err := errors.Join(beginErr, endErr)
	if err == nil && begin > end {
		err = httpx.Refuse(http.StatusBadRequest, "%sEnd must not be before %[1]sBegin", name)
	}
	return func(t int64) bool { return begin <= t && t <= end }, err
}

func number(c *service.Call, name string, least, fallback int64) (int64, error) {
	text := c.Query(name)
	if text == "" {
		return fallback, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < least {
		return 0, httpx.Refuse(http.StatusBadRequest, "%s: %q is not a whole number of at least %d", name, text, least)
	}
	return n, nil
}

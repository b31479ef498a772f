// Package usage defines the ledger's reports: what can be asked, and the answer
// in JSON and CSV. Clients share it with the manager.
package usage

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // for machines without a zone database
)

// The groupings.
const (
	ByQueue     = "queue"
	ByUser      = "user"
	ByPartition = "partition"
	ByType      = "type"
	ByHour      = "hour"
	ByDay       = "day"
	ByMonth     = "month"
)

// Groupings lists all that a report can be grouped by.
var Groupings = []string{ByQueue, ByUser, ByPartition, ByType, ByHour, ByDay, ByMonth}

// MaxSearchedApps is the most applications that one search takes from the ledger.
const MaxSearchedApps = 1000

// Query asks for a report.
type Query struct {
	// Since is on the hour. So is Until, unless it is the present.
	Since, Until time.Time
	// Zone is where days and months begin.
	Zone *time.Location
	By   []string
	// Queue is a path, and covers the queues below it. Either filter may be empty.
	Queue, User string
}

// Has reports whether the report is grouped by a grouping.
func (q *Query) Has(grouping string) bool { return slices.Contains(q.By, grouping) }

// ParseQuery reads the parameters since, until, zone, by, queue and user.
func ParseQuery(values url.Values, now time.Time) (Query, error) {
	get := func(name string) string { return strings.TrimSpace(values.Get(name)) }
	q := Query{Queue: get("queue"), User: get("user")}
	var err error
	if q.Zone, err = time.LoadLocation(get("zone")); err != nil {
		return q, fmt.Errorf("zone: %.80q is not a time zone; write one such as Europe/Berlin", get("zone"))
	}
	if q.By, err = parseGroupings(strings.Join(values["by"], ",")); err != nil {
		return q, err
	}
	now = now.In(q.Zone)
	since, sinceErr := ParseTime("since", cmp.Or(get("since"), now.Format("2006-01")), now)
	until, untilErr := ParseTime("until", cmp.Or(get("until"), "0s"), now)
	if err := errors.Join(sinceErr, untilErr); err != nil {
		return q, err
	}
	if until.Before(since) {
		return q, fmt.Errorf("since (%s) is after until (%s)", since.Format(time.RFC3339), until.Format(time.RFC3339))
	}
	if until.Equal(since) && get("until") != "" {
		return q, fmt.Errorf("until (%s) is the same as since, and is not included; for one day, give the next as until", until.Format(time.RFC3339))
	}
	q.Since, q.Until = since.Truncate(time.Hour), until
	switch {
	case get("until") == "":
	case until.Minute() == 0 && until.Second() == 0:
		// Where the zone is off by half an hour, one month must still end where the next begins.
		q.Until = until.Truncate(time.Hour)
	default:
		q.Until = until.Add(time.Hour - 1).Truncate(time.Hour)
	}
	return q, nil
}

func parseGroupings(text string) (by []string, err error) {
	for name := range strings.SplitSeq(text, ",") {
		switch name = strings.ToLower(strings.TrimSpace(name)); {
		case name == "" || slices.Contains(by, name):
		case !slices.Contains(Groupings, name):
			return nil, fmt.Errorf("by: %.80q is not one of %s", name, strings.Join(Groupings, ", "))
		default:
			by = append(by, name)
		}
	}
	if by == nil {
		by = []string{ByQueue}
	}
	return by, nil
}

// ParseTime reads a date in the zone of now, or an age such as 30d. Errors call it name.
func ParseTime(name, text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	for _, layout := range []string{time.RFC3339, time.DateOnly, "2006-01", "2006-01-02T15:04", "2006-01-02 15:04", time.DateTime} {
		if t, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return t.In(now.Location()), nil
		}
	}
	if number, ok := strings.CutSuffix(text, "d"); ok {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			return now.Add(-time.Duration(days) * 24 * time.Hour), nil
		}
	}
	if age, err := time.ParseDuration(text); err == nil && age >= 0 {
		return now.Add(-age), nil
	}
	return time.Time{}, fmt.Errorf("%s: %.80q is not a time; write a date such as 2026-11-01 or 2026-11-01T08:00, or an age such as 30d or 12h", name, text)
}

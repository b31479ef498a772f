package usage

import (
	"net/url"
	"strings"
	"testing"
	"time"
)

func TestQueries(t *testing.T) {
	now := time.Date(2026, 11, 20, 10, 20, 0, 0, time.UTC)
	for parameters, want := range map[string]string{
		"":                                  "2026-11-01T00:00:00Z 2026-11-20T10:20:00Z queue",
		"since=30d&by=+User,,queue&by=user": "2026-10-21T10:00:00Z 2026-11-20T10:20:00Z user,queue",
		"since=10m&until=5m":                "2026-11-20T10:00:00Z 2026-11-20T11:00:00Z queue",
		"since=2026-10&until=2026-11-01&zone=Europe/Berlin": "2026-10-01T00:00:00+02:00 2026-11-01T00:00:00+01:00 queue",
		"since=2026-10&until=2026-11&zone=Asia/Kolkata":     "2026-09-30T23:30:00+05:30 2026-10-31T23:30:00+05:30 queue",
		"since=2026-02-30":  `since: "2026-02-30" is not a time`,
		"until=-3d":         `until: "-3d" is not a time`,
		"until=2026-11-01":  "until (2026-11-01T00:00:00Z) is the same as since",
		"since=1d&until=2d": "since (2026-11-19T10:20:00Z) is after until",
		"by=team":           `by: "team" is not one of`,
		"zone=../etc":       `zone: "../etc" is not a time zone`,
	} {
		values, _ := url.ParseQuery(parameters)
		q, err := ParseQuery(values, now)
		got := q.Since.Format(time.RFC3339) + " " + q.Until.Format(time.RFC3339) + " " + strings.Join(q.By, ",")
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s, want %s", parameters, got, want)
		}
	}
}

func TestNamesStayTextInCSV(t *testing.T) {
	r := Report{By: []string{ByUser, ByType}, Rows: []Row{
		{Group: Group{User: `=HYPERLINK("x")`, Type: " @a,b"}, Applications: 1, Allocated: Amounts{"vcores": 1e15}},
		{Group: Group{User: "a=b", Type: "-1"}, Waited: Amounts{"gang": 3}},
	}}
	var out strings.Builder
	const want = `user,type,applications,allocatedSeconds:vcores,waitSeconds:gang
"'=HYPERLINK(""x"")","' @a,b",1,1000000000000000,0
a=b,'-1,0,0,3
`
	if err := r.WriteCSV(&out); err != nil || out.String() != want {
		t.Errorf("got %s, %v", &out, err)
	}
}

package ledger

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/record"
	"heddle/internal/manager/settings"
	"heddle/internal/manager/view"
	"heddle/internal/usage"
)

var (
	dawn   = time.Date(2026, 10, 1, 0, 0, 0, 0, time.UTC)
	vcores = record.Series{Account: record.Account{Queue: "root.a", User: "ann"}, Measure: record.Allocated, Item: "vcores"}
)

type testLedger struct {
	*Ledger
	t *testing.T
}

func open(t *testing.T, path string) testLedger {
	if path == "" {
		path = filepath.Join(t.TempDir(), "a b?#", "ledger.db")
	}
	l, err := Open(settings.Ledger{Path: path, Retention: 400 * 24 * time.Hour}, slog.New(slog.DiscardHandler))
	must(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	var writing sync.WaitGroup
	writing.Go(func() { l.Run(ctx) })
	t.Cleanup(writing.Wait)
	t.Cleanup(cancel)
	return testLedger{l, t}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type fixed struct{ *record.Usage }

func (fixed) SampleUsage() error                  { return nil }
func (f fixed) TakeUsage() (*record.Usage, error) { return f.Usage, nil }

func (l testLedger) give(u *record.Usage) error {
	l.source = fixed{u}
	batch := l.take(false)
	l.source = nil
	return l.awaitWrite(l.t.Context(), batch)
}

// held is one vcore, from one minute after dawn to another.
func held(term int64, from, to int) *record.Usage {
	u := &record.Usage{Term: term, Since: minute(from), Until: minute(to)}
	u.Amounts = []record.Amount{{Series: vcores, Hour: u.Since.Truncate(time.Hour).Unix(), Value: float64(60 * (to - from))}}
	return u
}

func minute(n int) time.Time { return dawn.Add(time.Duration(n) * time.Minute) }

func ended(seq int32, name string, at time.Time) *record.EndedApp {
	return &record.EndedApp{App: record.App{
		Submission: record.Submission{ID: yarnid.App{ClusterTime: 1, Seq: seq}, Name: name}, User: "ann", Queue: "root.a",
		End: &record.Ending{State: view.AppFinished, Time: at},
	}}
}

func (l testLedger) report(parameters string) *usage.Report {
	l.t.Helper()
	values, _ := url.ParseQuery(parameters + "&since=2020-01-01")
	q, err := usage.ParseQuery(values, dawn.AddDate(5, 0, 0))
	must(l.t, err)
	r, err := l.Report(l.t.Context(), q, nil, func(string, string) bool { return true })
	must(l.t, err)
	return r
}

func (l testLedger) expect(minutes float64, apps int64, gaps ...usage.Gap) {
	l.t.Helper()
	r := l.report("")
	if len(r.Rows) != 1 || r.Rows[0].Allocated["vcores"] != 60*minutes || r.Rows[0].Applications != apps || len(r.Gaps) != len(gaps) {
		l.t.Fatalf("want %v minutes, %d applications and %d gaps, and got %+v", minutes, apps, len(gaps), r)
	}
	for i, want := range gaps {
		if got := r.Gaps[i]; !got.Since.Equal(want.Since) || !got.Until.Equal(want.Until) || got.Reason != want.Reason {
			l.t.Errorf("the gap is %v, want %v", got, want)
		}
	}
}

func TestAnyRangeIsTheSumOfItsHours(t *testing.T) {
	l, rng := open(t, ""), rand.New(rand.NewPCG(1, 2))
	const hours = 1000
	u := &record.Usage{Term: 1, Since: dawn, Until: minute(60*hours - 1)}
	for h := range hours {
		u.Amounts = append(u.Amounts, record.Amount{Series: vcores, Hour: minute(60 * h).Unix(), Value: float64(1 + rng.IntN(1000))})
	}
	must(t, l.give(u))
	for range 100 {
		from := rng.IntN(hours)
		to, want, got := from+1+rng.IntN(hours), 0.0, 0.0
		for _, a := range u.Amounts[from:min(to, hours)] {
			want += a.Value
		}
		parameters := "since=" + minute(60*from).Format(time.RFC3339) + "&until=" + minute(60*to).Format(time.RFC3339) +
			"&by=" + usage.Groupings[rng.IntN(len(usage.Groupings))] + "&zone=" + []string{"UTC", "Europe/Berlin", "Asia/Kolkata"}[rng.IntN(3)]
		for _, row := range l.report(parameters).Rows {
			got += row.Allocated["vcores"]
		}
		if got != want {
			t.Fatalf("%s gives %v, want %v", parameters, got, want)
		}
	}
}

func TestDaylightSavingNeitherSkipsNorDoublesAnHour(t *testing.T) {
	l, end := open(t, ""), dawn.AddDate(0, 7, 0)
	must(t, l.give(&record.Usage{Term: 1, Since: end, Until: end, Stretches: []record.Stretch{{Series: vcores, Since: dawn, Until: end, Rate: 1}}}))
	for day, hours := range map[string]int{"2026-10-24": 24, "2026-10-25": 25, "2027-03-28": 23} {
		start, _ := time.Parse(time.DateOnly, day)
		parameters := "zone=Europe/Berlin&since=" + day + "&until=" + start.AddDate(0, 0, 1).Format(time.DateOnly)
		byDay, byHour := l.report(parameters+"&by=day").Rows, l.report(parameters+"&by=hour").Rows
		if len(byDay) != 1 || byDay[0].Day != day || byDay[0].Allocated["vcores"] != float64(3600*hours) || len(byHour) != hours {
			t.Errorf("%s should have %d hours, and has %d: %+v", day, hours, len(byHour), byDay)
		}
	}
}

func TestAWriteThatIsSentAgainCountsOnce(t *testing.T) {
	l, u := open(t, ""), held(1, 0, 10)
	u.Ended = []*record.EndedApp{ended(1, "x", minute(5))}
	must(t, l.give(u))
	again := open(t, l.config.Path) // its first batch has the same number
	must(t, again.give(u))
	l.expect(10, 1)
}

func TestASuccessorCountsFromTheLastWrite(t *testing.T) {
	old := open(t, "")
	must(t, old.give(held(1, 0, 10)))
	successor, u := open(t, old.config.Path), held(2, 70, 80)
	u.Stretches = []record.Stretch{{Series: vcores, Since: dawn, Until: minute(70), Rate: 1}}
	u.Ended = []*record.EndedApp{ended(1, "x", minute(12))}
	must(t, successor.give(u))

	// The old leader's backlog comes late. Only its applications are still new.
	late := held(1, 10, 20)
	late.Ended = []*record.EndedApp{ended(1, "x", minute(12)), ended(2, "y", minute(13))}
	// While it believes that it leads, the successor could be another cluster's.
	if err := old.give(late); err == nil || !strings.Contains(err.Error(), "a database of its own") {
		t.Errorf("a leader's use was refused with %v", err)
	}
	for old.awaitWrite(t.Context(), old.take(true)) != nil { // a try may have begun before
	}
	old.expect(80, 2, usage.Gap{Since: minute(10), Until: minute(70), Reason: gapRestart})
	if rows := old.report("by=hour").Rows; len(rows) != 2 || rows[0].Allocated["vcores"] != 3600 {
		t.Errorf("the hours are %+v", rows)
	}
}

func TestLookingUpAnUnknownApplicationCostsNoWrite(t *testing.T) {
	l, u := open(t, ""), held(1, 0, 10)
	must(t, l.give(u))
	l.source = fixed{u}
	if app, err := l.App(t.Context(), yarnid.App{ClusterTime: 1, Seq: 1}); app != nil || err != nil || l.lastTaken() != 1 {
		t.Errorf("found %v (%v), after %d batches", app, err, l.lastTaken())
	}
}

func TestANewLedgerOfAnOldClusterSaysSo(t *testing.T) {
	l, u := open(t, ""), held(minute(5).UnixMilli(), 5, 10)
	u.Previous = dawn.UnixMilli()
	must(t, l.give(u))
	l.expect(5, 0, usage.Gap{Since: dawn, Until: minute(5), Reason: gapBegun})
}

func TestTheBacklogIsBoundedAndWhatItDropsIsAGap(t *testing.T) {
	obstacle := filepath.Join(t.TempDir(), "folder")
	must(t, os.WriteFile(obstacle, nil, 0o600))
	l := open(t, filepath.Join(obstacle, "ledger.db"))
	l.mu.Lock()
	l.backlog.limit = 2 * amountBytes
	l.mu.Unlock()
	for i := range 100 {
		if l.give(held(1, i, i+1)) == nil || l.Err() == nil {
			t.Fatal("a write succeeded with no folder to write in")
		}
	}
	if _, err := l.Apps(t.Context(), Search{}); !errors.Is(err, ErrUnavailable) || len(l.backlog.batches) > 2 {
		t.Fatalf("a read gave %v, with %d batches waiting", err, len(l.backlog.batches))
	}
	must(t, os.Remove(obstacle))
	for l.awaitWrite(t.Context(), l.take(false)) != nil { // a try may have begun before
	}
	must(t, l.give(held(1, 100, 110)))
	l.expect(12, 0, usage.Gap{Since: minute(2), Until: minute(100), Reason: gapBacklog})
}

func TestADatabaseThatHangsIsReported(t *testing.T) {
	server, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer server.Close()
	l, err := Open(settings.Ledger{URL: "postgres://ann:hush@" + server.Addr().String() + "/db?sslmode=disable"}, slog.New(slog.DiscardHandler))
	must(t, err)
	go l.Run(t.Context())
	l.source = fixed{held(1, 0, 10)}
	l.take(false)
	silent, err := server.Accept()
	must(t, err)
	defer silent.Close()
	l.mu.Lock()
	l.writing = l.writing.Add(-slowWrite)
	l.mu.Unlock()
	if err := l.Err(); err == nil || !strings.Contains(err.Error(), "has not answered") || strings.Contains(err.Error(), "hush") {
		t.Errorf("got %v", err)
	}
}

func TestRetention(t *testing.T) {
	const day = 24 * 60
	l, first := open(t, ""), held(1, 0, 10)
	first.Amounts[0].User, first.Ended = "gone", []*record.EndedApp{ended(1, "old", minute(5))}
	must(t, l.give(first))
	must(t, l.give(held(1, 20*day, 20*day+1)))
	must(t, l.give(held(1, 410*day, 410*day+2)))
	last := held(1, 410*day+2, 410*day+6)
	last.Ended = first.Ended // as after a restart
	must(t, l.give(last))
	l.expect(7, 0)
	var series int
	must(t, l.db.QueryRow(`SELECT COUNT(*) FROM heddle_series`).Scan(&series))
	if app, err := l.App(t.Context(), first.Ended[0].Submission.ID); app != nil || err != nil || series != 1 {
		t.Errorf("%v and %d series are left (%v)", app, series, err)
	}
}

func TestSearchTakesNamesAsText(t *testing.T) {
	l, u := open(t, ""), held(1, 0, 10)
	u.Ended = []*record.EndedApp{ended(1, "100% it's", minute(1)), ended(2, "Nightly\x00", minute(2)), ended(3, "nightly", minute(3))}
	must(t, l.give(u))
	for _, c := range []struct {
		Search
		want int
	}{
		{Search{Name: "%"}, 1}, {Search{Name: "IT'S"}, 1}, {Search{Name: "night"}, 2}, {Search{Since: minute(3)}, 1},
		{Search{Queue: "root"}, 3}, {Search{Queue: "root.a", User: "ann"}, 3}, {Search{Queue: "ro"}, 0}, {Search{States: []string{"FAILED", "KILLED"}}, 0},
	} {
		c.Limit = 10
		if apps, err := l.Apps(t.Context(), c.Search); len(apps) != c.want {
			t.Errorf("%+v finds %d (%v)", c, len(apps), err)
		}
	}
}

func TestANewerSchemaIsLeftAlone(t *testing.T) {
	l := open(t, "")
	must(t, l.give(held(1, 0, 10)))
	_, err := l.db.Exec(`UPDATE heddle_schema SET version = 2`)
	must(t, err)
	if err := l.give(held(1, 10, 20)); err == nil || !strings.Contains(err.Error(), "newer heddle") {
		t.Errorf("got %v", err)
	}
}

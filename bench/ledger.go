package main

import (
	"context"
	"database/sql"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"time"

	"heddle/e2e/harness"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/ledger"
	"heddle/internal/manager/record"
	"heddle/internal/manager/settings"
	"heddle/internal/manager/view"
	"heddle/internal/usage"
)

var ledgerDays = flag.Int("ledger-days", 42, "the `days` of history in the row ledger; 366 makes 10 million applications, and takes 15 GB")

// Each of 2,000 users works in two of 50 queues, for 7 hours a day in each, and ends one application an hour there.
const (
	ledgerAccounts = 4000
	busyHours      = 7
	appsPerDay     = ledgerAccounts * busyHours
)

func ledgerRow(b *bench) []line {
	c := harness.New(b)
	days, path := size(b, *ledgerDays, 1), filepath.Join(c.Dir, "ledger.db")
	today := time.Now().UTC().Truncate(24 * time.Hour)
	seedLedger(b, path, today)
	days, first := multiplyLedger(b, path, today, days)
	c.Set("heddle.store.path", filepath.Join(c.Dir, "state.db"))
	c.Manager()
	api := "http://" + c.Get("yarn.resourcemanager.webapp.address") + "/api/v1/"
	timed := func(path string, into any) float64 {
		start := time.Now()
		b.must(harness.GetJSON(api+path, into))
		return millis(time.Since(start))
	}
	var reports, lookups samples
	for i := range 7 {
		// Midnight in Berlin lines up with no stored period.
		since := first.AddDate(0, 0, max(days-37, 0)+min(i, days-1))
		var r usage.Report
		reports = append(reports, timed("usage?by=queue,user&zone=Europe/Berlin&since="+since.Format(time.DateOnly)+"&until="+since.AddDate(0, 0, 30).Format(time.DateOnly), &r))
		if len(r.Rows) != ledgerAccounts {
			b.Fatalf("the report has %d rows", len(r.Rows))
		}
	}
	for range 200 {
		var app view.App
		id := yarnid.App{ClusterTime: 1e12, Seq: 1e8 + rand.Int32N(int32(days*appsPerDay))}
		if lookups = append(lookups, timed("apps/"+id.String(), &app)); app.ID != id {
			b.Fatalf("%s was found for %s", app.ID, id)
		}
	}
	about := fmt.Sprintf("Ledger of %d days and %d applications: ", days, days*appsPerDay)
	return []line{
		{measure: about + "30 days by queue and user, ms", heddle: reports, bound: 1000},
		{measure: about + "one application, p99, ms", heddle: lookups.at(99), bound: 10},
	}
}

// oneUsage is a manager that has one thing to tell.
type oneUsage struct{ usage *record.Usage }

func (*oneUsage) SampleUsage() error { return nil }
func (o *oneUsage) TakeUsage() (u *record.Usage, _ error) {
	u, o.usage = o.usage, nil
	return u, nil
}

// seedLedger has the ledger itself write one hour of every series, and one application.
func seedLedger(b *bench, path string, at time.Time) {
	u := &record.Usage{Term: 1, Since: at, Until: at}
	for i := range ledgerAccounts {
		account := record.Account{Queue: fmt.Sprint("root.q", (i/2+i%2)%50), User: fmt.Sprint("user", i/2), Type: "SPARK"}
		for measure, items := range map[string][]string{
			record.Allocated: {"memory-mb", "vcores"}, record.Measured: {"memory-mb", "vcores"}, record.Used: {"memory-mb", "vcores"},
			record.Waited: {"user-limit", "master-launch", "master-registers"}, record.Applications: {""},
		} {
			for _, item := range items {
				u.Amounts = append(u.Amounts, record.Amount{Series: record.Series{Account: account, Measure: measure, Item: item}, Hour: at.Unix(), Value: 1})
			}
		}
	}
	id := yarnid.App{ClusterTime: 1e12, Seq: 1e9}
	master := record.EndedContainer{ID: yarnid.Container{Attempt: id.Attempt(1), ID: 1}, Node: "worker1:8041", NodeHTTPAddress: "worker1:8042", Master: true, Created: at, Finished: at}
	u.Ended = []*record.EndedApp{{App: record.App{
		Containers: []record.EndedContainer{master},
		Submission: record.Submission{ID: id, Name: "a nightly load", Type: "SPARK"}, User: "user1", Queue: "root.q1", Submitted: at, Launched: at,
		Attempts: []*record.Attempt{{Seq: 1, State: view.AttemptFinished, Started: at, Finished: at, Master: master.ID, Node: master.Node}},
		End:      &record.Ending{State: view.AppFinished, Status: view.StatusSucceeded, Time: at},
	}}}
	l, err := ledger.Open(settings.Ledger{Path: path, Retention: time.Hour * 24 * 400}, slog.Default())
	b.must(err)
	ctx, cancel := context.WithCancel(context.Background())
	var writing sync.WaitGroup
	defer writing.Wait()
	defer cancel()
	writing.Go(func() { l.Run(ctx) })
	defer l.Follow(&oneUsage{u})()
	_, err = l.Samples(ctx, at) // which waits for the write
	b.must(err)
}

// multiplyLedger copies the seed into the days before it, in whole periods of six days. Writing them one by one would take hours.
func multiplyLedger(b *bench, path string, today time.Time, days int) (int, time.Time) {
	const period = 144 * 3600
	days = (days + 5) / 6 * 6
	first := today.Unix()/period*period - int64(days)*86400
	db, err := sql.Open("sqlite", path+"?_pragma=journal_mode(OFF)&_pragma=synchronous(OFF)&_pragma=cache_size(-200000)")
	b.must(err)
	defer db.Close()
	count := func(n int) string {
		return fmt.Sprintf(`WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < %d) `, n)
	}
	statements := []string{`CREATE TEMP TABLE shifts AS SELECT id, CAST(SUBSTR(user_name, 5) AS INT) + CAST(SUBSTR(queue, 7) AS INT) * 2 AS shift FROM heddle_series ORDER BY id`}
	for span, amount := range map[int]int{1: 1, 24: busyHours, 144: 6 * busyHours} {
		statements = append(statements, count(days*24/span)+fmt.Sprintf(`INSERT INTO heddle_amounts SELECT %[1]d, %[2]d + i * %[1]d * 3600, id, %[3]d
			FROM n CROSS JOIN shifts WHERE %[1]d > 1 OR (i + shift) %% 24 < %[4]d`, span, first, amount, busyHours))
	}
	statements = append(statements, `CREATE TEMP TABLE seed AS SELECT * FROM heddle_applications`, count(days*appsPerDay)+fmt.Sprintf(
		`INSERT INTO heddle_applications SELECT 'application_1000000000000_' || (100000000 + i), name, 'user' || (i %% 2000), queue, app_type, state, final_status,
		%[1]d + i * 86400 / %[2]d, %[1]d + i * 86400 / %[2]d, 0, 0, REPLACE(detail, '_1000000000"', '_' || (100000000 + i) || '"') FROM n CROSS JOIN seed`, first, appsPerDay))
	db.SetMaxOpenConns(1) // temporary tables belong to a connection
	for _, statement := range statements {
		_, err := db.Exec(statement)
		b.must(err)
	}
	return days, time.Unix(first, 0).UTC()
}

func ledgerCostRow(b *bench) []line {
	w := busyCluster(b)
	cpu, rates := map[string]samples{}, map[string]samples{}
	for _, enabled := range size(b, []string{"true", "false", "false", "true"}, []string{"true", "false"}) {
		b.alone(func(b *bench) {
			// A long warm-up moves the windows towards the ledger's first write, at 20 seconds.
			s := serve(b, w, nil, func(c *harness.Cluster, args ...string) *harness.Process {
				c.Set("heddle.ledger.enabled", enabled)
				return c.Manager(args...)
			}, size(b, 8*time.Second, 0))
			cpu[enabled], rates[enabled] = append(cpu[enabled], s.cpu...), append(rates[enabled], s.rates...)
		})
	}
	return []line{
		{measure: "Over RPC, with the ledger: containers a second", heddle: rates["true"], more: true},
		{measure: "Over RPC, without it: containers a second", heddle: rates["false"], more: true},
		{measure: "Containers a second, with the ledger, % of those without", heddle: samples{100 * rates["true"].median() / rates["false"].median()}, more: true, bound: 95},
		{measure: "CPU for each container, with the ledger, % of that without", heddle: samples{100 * cpu["true"].median() / cpu["false"].median()}, bound: 105},
	}
}

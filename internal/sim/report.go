package sim

import (
	"maps"
	"math"
	"slices"
	"time"

	"heddle/internal/sched"
)

// A Report is the outcome of one run. Its times are in seconds.
type Report struct {
	// Policy is for the caller to fill in.
	Policy string `json:"policy"`
	// Seconds is the virtual time at the end.
	Seconds     float64      `json:"seconds"`
	Utilization []Share      `json:"utilization"`
	Queues      []Group      `json:"queues"`
	Users       []Group      `json:"users"`
	Reasons     []Reason     `json:"reasons"`
	Unfinished  []Unfinished `json:"unfinished"`
}

// A Share is how much of one resource of a partition was held in containers,
// on average over the run.
type Share struct {
	Partition string  `json:"partition"`
	Resource  string  `json:"resource"`
	Percent   float64 `json:"percent"`

	timeline []float64 // of a queue: the percentage in each step of the run
}

// A Group is the figures of one queue or one user.
type Group struct {
	Name     string `json:"name"`
	Apps     int    `json:"apps"`
	Started  int    `json:"started"`
	Finished int    `json:"finished"`
	// Containers counts grants, those of masters aside.
	Containers int     `json:"containers"`
	Preempted  int     `json:"preempted"`
	Shares     []Share `json:"shares"`
	// StartWait is from submission to the master's start, ContainerWait from ask to
	// grant, and Runtime from submission to the end.
	StartWait     Percentiles `json:"startWait"`
	ContainerWait Percentiles `json:"containerWait"`
	Runtime       Percentiles `json:"runtime"`
}

// A Reason is how long applications waited for one reason, among those that did.
type Reason struct {
	Reason  string      `json:"reason"`
	Apps    int         `json:"apps"`
	Seconds float64     `json:"seconds"`
	Wait    Percentiles `json:"wait"`
}

// Percentiles are by nearest rank, and zero if there was nothing to measure.
type Percentiles struct {
	P50 float64 `json:"p50"`
	P95 float64 `json:"p95"`
	P99 float64 `json:"p99"`
	Max float64 `json:"max"`
}

// An Outcome says how an application failed to finish.
type Outcome string

// The outcomes.
const (
	Refused Outcome = "refused" // it, or one of its asks
	Stuck   Outcome = "stuck"   // it can never run
	Killed  Outcome = "killed"  // at the end of its lifetime
	CutOff  Outcome = "cut-off" // by Options.Until
)

// Unfinished counts the applications of one name that came to one Outcome.
type Unfinished struct {
	Name    string  `json:"name"`
	Outcome Outcome `json:"outcome"`
	Apps    int     `json:"apps"`
	Reason  string  `json:"reason"`
}

func (t *tally) report(end time.Duration) *Report {
	r := &Report{
		Seconds: end.Seconds(), Queues: t.groups(t.queues, end), Users: t.groups(t.users, end),
		Reasons: []Reason{}, Unfinished: append([]Unfinished{}, t.failures...),
	}
	for _, partition := range slices.Sorted(maps.Keys(t.totals)) {
		var held area
		for _, queue := range r.Queues {
			if m := t.queues[queue.Name].meters[partition]; m != nil {
				held.add(new(m.total()))
			}
		}
		r.Utilization = append(r.Utilization, t.shares(partition, held, end, nil)...)
	}
	for reason, waits := range t.reasons {
		var total float64
		for _, wait := range waits {
			total += wait.Seconds()
		}
		if len(waits) > 0 {
			r.Reasons = append(r.Reasons, Reason{sched.Reason(reason).String(), len(waits), round(total), percentiles(waits)})
		}
	}
	return r
}

func (t *tally) groups(groups map[string]*group, end time.Duration) []Group {
	list := []Group{}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		g := groups[name]
		out := Group{
			Name: name, Apps: g.apps, Started: len(g.starts), Finished: len(g.runtimes), Containers: len(g.waits), Preempted: g.preempted, Shares: []Share{},
			StartWait: percentiles(g.starts), ContainerWait: percentiles(g.waits), Runtime: percentiles(g.runtimes),
		}
		for _, partition := range slices.Sorted(maps.Keys(g.meters)) {
			m := g.meters[partition]
			m.advance(end)
			out.Shares = append(out.Shares, t.shares(partition, m.total(), end, m)...)
		}
		list = append(list, out)
	}
	return list
}

// shares gives held as a percentage of each resource that the partition has.
func (t *tally) shares(partition string, held area, end time.Duration, m *meter) []Share {
	var shares []Share
	for r, kind := range t.types {
		total := float64(t.totals[partition][r])
		if total == 0 {
			continue
		}
		share := Share{Partition: partition, Resource: kind.Name}
		if end > 0 {
			share.Percent = round(100 * held[r] / total / end.Seconds())
		}
		if m != nil {
			for _, amount := range m.timeline(r) {
				share.timeline = append(share.timeline, 100*amount/total)
			}
		}
		shares = append(shares, share)
	}
	return shares
}

func percentiles(times []time.Duration) Percentiles {
	if len(times) == 0 {
		return Percentiles{}
	}
	slices.Sort(times)
	at := func(percent int) float64 { return round(times[(len(times)*percent+99)/100-1].Seconds()) }
	return Percentiles{at(50), at(95), at(99), at(100)}
}

func round(x float64) float64 { return math.Round(x*1000) / 1000 }

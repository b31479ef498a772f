package manager

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"heddle/internal/manager/record"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
)

// operatorCommands are those of drains and of the ledger.
var operatorCommands = commands{
	"drain": func(s *scenario, w words) {
		d := Drain{Nodes: strings.Split(w[0], ","), Reason: w.get("reason", "")}
		if text := w.optional("timeout"); text != nil {
			d.Timeout = new(s.duration(*text))
		}
		s.DrainNodes(w.caller(admin.User), d, s.reply("drain"))
	},
	"resume": func(s *scenario, w words) {
		s.ResumeNodes(w.caller(admin.User), strings.Split(w[0], ","), s.reply("resume"))
	},
	"drains": func(s *scenario, _ words) {
		for _, n := range s.Nodes() {
			if n, _ = s.Node(n.ID); n.Drain == nil {
				s.say("%s: %s", n.ID, n.Condition())
			} else {
				s.say("%s: %s by %s (%s), waits for %v", n.ID, n.Condition(), n.Drain.By, n.Drain.Reason, n.Drain.WaitsFor)
			}
		}
	},
	"ledger": func(s *scenario, _ words) { s.start.Usage = true },
	"recall": func(s *scenario, w words) { s.say("the ledger must be asked: %t", s.NeedsRecall(appNamed(w[0]))) },
	// measured NODE CONTAINER PEAK-MIB/CPU-SECONDS, or only NODE to be known as heddle's agent.
	"measured": func(s *scenario, w words) {
		h := &Heartbeat{Node: w[0] + ":1", Measures: true}
		if len(w) > 1 {
			use := numbers(w[2])
			h.Measured = []Measurement{{containerNamed(w[1]), view.RealUse{PeakMemoryMB: use[0], CPUSeconds: float64(use[1])}}}
		}
		s.TakeMeasurements(h)
	},
	// usage shows memory and waits, and with "all" also vcores and guarantees.
	"usage": func(s *scenario, w words) {
		u := s.TakeUsage()
		var lines []string
		add := func(series record.Series, when string, value float64) {
			if w.has("all") || series.Item != "vcores" && series.Measure != record.Guaranteed {
				lines = append(lines, fmt.Sprintf("%s %s %s %s %s %g", when, series.Queue, view.PartitionName(series.Partition), series.Measure, series.Item, value))
			}
		}
		for _, a := range u.Amounts {
			add(a.Series, time.Unix(a.Hour, 0).UTC().Format("15h"), a.Value)
		}
		for _, r := range u.Stretches {
			add(r.Series, r.Since.Format(time.TimeOnly)+" to "+r.Until.Format(time.TimeOnly)+" each second", r.Rate)
		}
		slices.Sort(lines)
		for _, a := range u.Ended {
			lines = append(lines, fmt.Sprintf("ended: %s, with %v", a.Submission.ID, each(a.Containers, func(c record.EndedContainer) string {
				return fmt.Sprintf("%s:%d peak %d", c.ID, c.ExitStatus, c.PeakMemoryMB)
			})))
		}
		for _, line := range lines {
			s.say("%s", line)
		}
	},
}

// auditBooks checks that each account holds exactly its live containers.
func (m *Manager) auditBooks() error {
	held := map[record.Account]resource.Vector{}
	for key, ac := range m.books.accounts {
		held[key] = ac.held
	}
	for _, a := range m.apps {
		for _, c := range a.containers {
			if key := a.accountIn(c.node.partition); m.books.accounts != nil {
				held[key] = held[key].Sub(c.Size)
			}
		}
	}
	for key, rest := range held {
		if !rest.IsZero() {
			return fmt.Errorf("account %v holds %v more than its containers", key, rest)
		}
	}
	return nil
}

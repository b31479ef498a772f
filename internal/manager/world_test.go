package manager

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"heddle/internal/hadoop/conf"
	"heddle/internal/manager/record"
	"heddle/internal/manager/settings"
	"heddle/internal/manager/view"
	"heddle/internal/policy"
	"heddle/internal/resource"
)

// world drives a Manager as the loop does, but with a clock and a disk that tests control.
type world struct {
	*Manager
	start Start
	disk  map[[2]string][]byte
	// commit is the batch that the manager has asked for, and effects the rest.
	commit  []record.Record
	effects []Effects
}

var (
	dawn        = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	admin       = Caller{User: "yarn"}
	errDiskFull = errors.New("no space left on device")
)

func newWorld(keys ...string) *world {
	w := &world{disk: map[[2]string][]byte{}}
	w.start = Start{Settings: settings.Default(), Now: dawn}
	w.start.Settings.User = admin.User
	w.start.File = PolicyFile{Document: document(keys...), Site: policy.Site{Config: conf.New()}}
	return w
}

// document reads "root.a.capacity=50", leaving out the scheduler's prefix.
func document(keys ...string) *conf.Config {
	c := conf.New()
	for i, text := range keys {
		key, value, _ := strings.Cut(text, "=")
		c.Put(conf.Property{Key: policy.Prefix + key, Value: value, Source: conf.Source{File: "capacity-scheduler.xml", Line: i + 1}})
	}
	return c
}

func (w *world) records() []record.Record {
	var records []record.Record
	for name, value := range w.disk {
		records = append(records, record.Record{Kind: name[0], Key: name[1], Value: value})
	}
	slices.SortFunc(records, func(a, b record.Record) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Key, b.Key)) })
	return records
}

func (w *world) write(records []record.Record) {
	for _, r := range records {
		if name := [2]string{r.Kind, r.Key}; r.Value == nil {
			delete(w.disk, name)
		} else {
			w.disk[name] = r.Value
		}
	}
}

// restart forgets all that is not on the disk.
func (w *world) restart() error {
	w.start.Records, w.commit = w.records(), nil
	m, opening, err := Recover(w.start)
	if err != nil {
		return err
	}
	w.Manager = m
	w.write(opening)
	w.turn()
	return nil
}

func (w *world) Nodes() []*view.Node {
	return w.AppendNodes(nil, sortedKeys(w.nodes), w.Stranded())
}

// turn ends a step.
func (w *world) turn() {
	for w.Schedule(); !w.NextWake().After(w.now); w.Schedule() {
		w.Advance(w.now)
	}
	effects := w.TakeEffects()
	effects.Answers = slices.Clone(effects.Answers)
	if effects.Commit != nil {
		w.commit = effects.Commit
	}
	w.effects = append(w.effects, effects)
}

// finishCommit stores the batch, or fails to.
func (w *world) finishCommit(err error) {
	if err == nil {
		w.write(w.commit)
	}
	w.commit = nil
	w.Committed(err)
	w.turn()
}

// settle ends a step, and lets the store finish.
func (w *world) settle(err error) {
	for w.turn(); w.commit != nil; {
		w.finishCommit(err)
	}
}

// pass lets time go by, waking the manager whenever it asks.
func (w *world) pass(d time.Duration, wake func()) {
	end := w.start.Now.Add(d)
	for w.start.Now.Before(end) {
		if w.start.Now = w.NextWake(); w.start.Now.After(end) {
			w.start.Now = end
		}
		w.Advance(w.start.Now)
		wake()
	}
}

// audit recomputes what the manager keeps up to date bit by bit.
func (m *Manager) audit() error {
	if err := errors.Join(m.sched.Check(), m.auditBooks()); err != nil {
		return err
	}
	open, launchBytes, stages := 0, 0, map[string]int{}
	for _, a := range m.apps {
		launchBytes += len(a.Submission.Launch)
		if !a.stored || !a.open() {
			continue
		}
		open++
		if a.attempt.stage != "" {
			stages[a.attempt.stage]++
		}
		var held resource.Vector
		for _, c := range a.scheduled.Containers() {
			if held.Grow(&c.Size); a.containers[c.ID] != containerOf(c) || containerOf(c).state == "" {
				return fmt.Errorf("the scheduler has %s, and the manager does not", c.ID)
			}
		}
		if n := len(a.scheduled.Containers()); n != len(a.containers) || held != a.held {
			return fmt.Errorf("%s has %d containers of %v in the scheduler, and %d of %v in the manager", a.id, n, held, len(a.containers), a.held)
		}
	}
	states, counted := map[view.NodeState]int{}, maps.Clone(m.stages)
	for _, n := range m.nodes {
		states[n.state]++
	}
	maps.DeleteFunc(counted, func(_ string, n int) bool { return n == 0 })
	root := m.tallyOf(policy.RootPath)
	switch {
	case root.AppsPending+root.AppsRunning != open:
		return fmt.Errorf("%d applications are open, and the root counts %+v", open, root.Counts)
	case launchBytes != m.launchBytes:
		return fmt.Errorf("launch contexts have %d bytes, and %d are counted", launchBytes, m.launchBytes)
	case !maps.Equal(stages, counted):
		return fmt.Errorf("attempts are at stages %v, and %v are counted", stages, counted)
	}
	for state, n := range m.roster.counts {
		if states[state] != n {
			return fmt.Errorf("nodes are %v, and %v are counted", states, m.roster.counts)
		}
	}
	return nil
}

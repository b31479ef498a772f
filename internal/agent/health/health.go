// Package health decides whether a node is fit to run containers, from its
// disks, the operator's scripts, and whatever else the agent reports.
package health

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"heddle/internal/site"
)

// Report is a node's health at one moment.
type Report struct {
	Healthy bool
	Text    string // what is wrong; a healthy node may have a bad disk
	Checked time.Time
}

// Monitor keeps a node's health up to date. It is safe for concurrent use.
type Monitor struct {
	Local, Logs *Folders
	settings    site.Agent
	log         *slog.Logger
	recheck     chan struct{}

	mu       sync.Mutex
	findings map[string]finding // by source
	watched  map[string]func() error
	checked  time.Time
}

type finding struct {
	text  string
	fatal bool
}

// New checks the disks, and runs the scripts that must come before start-up.
func New(settings site.Agent, log *slog.Logger) *Monitor {
	m := &Monitor{
		Local:    &Folders{kind: "local-dirs", all: settings.LocalDirs, rules: settings.Disks},
		Logs:     &Folders{kind: "log-dirs", all: settings.LogDirs, rules: settings.Disks},
		settings: settings, log: log, recheck: make(chan struct{}, 1), findings: map[string]finding{}, watched: map[string]func() error{},
	}
	m.checkDisks()
	for _, script := range settings.HealthScripts {
		if script.BeforeStart {
			m.checkScript(context.Background(), script)
		}
	}
	return m
}

// Run repeats the checks until ctx ends.
func (m *Monitor) Run(ctx context.Context) {
	var scripts sync.WaitGroup
	defer scripts.Wait()
	for _, script := range m.settings.HealthScripts {
		scripts.Go(func() { Every(ctx, script.Interval, func() { m.checkScript(ctx, script) }) })
	}
	ticker := time.NewTicker(m.settings.Disks.Interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-m.recheck:
		}
		m.checkDisks()
	}
}

// Every does work now and after each interval, until ctx ends.
func Every(ctx context.Context, interval time.Duration, work func()) {
	for ctx.Err() == nil {
		work()
		select {
		case <-ctx.Done():
		case <-time.After(interval):
		}
	}
}

// SuspectDisks brings the next check of the disks forward.
func (m *Monitor) SuspectDisks() {
	select {
	case m.recheck <- struct{}{}:
	default:
	}
}

func (m *Monitor) checkDisks() {
	for _, folders := range []*Folders{m.Local, m.Logs} {
		m.record(folders.kind, folders.check())
	}
}

// Fail makes the node unhealthy for a reason that source knows of.
func (m *Monitor) Fail(source, reason string) { m.record(source, finding{reason, true}) }

// Watch makes the node unhealthy whenever check fails. Each report calls it, so it must not block.
func (m *Monitor) Watch(source string, check func() error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.watched[source] = check
}

func (m *Monitor) record(source string, found finding) {
	m.mu.Lock()
	before := m.findings[source]
	m.findings[source], m.checked = found, time.Now()
	m.mu.Unlock()
	switch {
	case found.text == "" && before.text != "":
		m.log.Info("a health check passes again", "check", source)
	case found.text != "" && (before.text == "" || found.fatal != before.fatal):
		m.log.Warn("a health check fails", "check", source, "unhealthy", found.fatal, "reason", found.text)
	}
}

// Report returns the results of the latest checks.
func (m *Monitor) Report() Report {
	m.mu.Lock()
	defer m.mu.Unlock()
	report := Report{Healthy: true, Checked: m.checked}
	var texts []string
	for _, source := range slices.Sorted(maps.Keys(m.findings)) {
		if found := m.findings[source]; found.text != "" {
			texts = append(texts, found.text)
			report.Healthy = report.Healthy && !found.fatal
		}
	}
	for _, source := range slices.Sorted(maps.Keys(m.watched)) {
		if err := m.watched[source](); err != nil {
			texts, report.Healthy = append(texts, err.Error()), false
		}
	}
	report.Text = strings.Join(texts, "; ")
	return report
}

package site

import (
	"cmp"
	"slices"
	"strings"

	"heddle/internal/hadoop/conf"
)

// Daemon names one of the two programs that read a site.
type Daemon string

// The daemons.
const (
	ManagerDaemon Daemon = "manager"
	AgentDaemon   Daemon = "agent"
)

// Effect is what a setting does to a daemon.
type Effect string

// The effects.
const (
	Stops    Effect = "stops"
	Lost     Effect = "lost" // Hadoop did something that heddle does not
	Differs  Effect = "differs"
	NoEffect Effect = "no-effect"
	Harmless Effect = "harmless" // nobody expects heddle to read it
)

var worstFirst = []Effect{Stops, Lost, Differs, NoEffect, Harmless}

// Finding is a problem of a site, with what it means for whom. Its JSON is that of `heddle check --json`.
type Finding struct {
	conf.Problem
	Effect  Effect   `json:"effect"`
	Daemons []Daemon `json:"daemons"`
}

// WorstFirst orders findings by their effect.
func WorstFirst(a, b Finding) int {
	return cmp.Compare(slices.Index(worstFirst, a.Effect), slices.Index(worstFirst, b.Effect))
}

// Locate gives a problem that knows only its key the file and line that set it.
func (s *Site) Locate(p conf.Problem) conf.Problem {
	// A plain error may start with its key.
	if key, message, found := strings.Cut(p.Message, ": "); found && p.Key == "" && conf.NewReader(s.Config).Has(key) {
		p.Key, p.Message = key, message
	}
	if set, found := s.Config.Lookup(p.Key); found && p.File == "" {
		p.File, p.Line = set.File, set.Line
	}
	return p
}

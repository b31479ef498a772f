package sched

import (
	"heddle/internal/resource"
)

// Decisions are what one call of Schedule decided, in the order to carry it out.
// The lists are reused by the next call.
type Decisions struct {
	// Activated applications have passed max-parallel-apps and the AM limits.
	Activated []*App
	// Noticed containers will be preempted unless they end first. App.Noticed
	// lists those of one application for as long as the notice stands.
	Noticed []Preemption
	// Preempted containers are already released; the caller must kill them.
	Preempted []Preemption
	Granted   []*Container
	// Grown containers have reached the size that Resize asked for.
	Grown []*Container
	// TimedOut are applications whose gangs have waited too long; the caller must fail them.
	TimedOut []GangTimeout
	// Expired are the paths of auto-created queues that were removed.
	Expired []string
}

func (d *Decisions) reset() {
	d.Activated, d.Noticed, d.Preempted = emptied(d.Activated), emptied(d.Noticed), emptied(d.Preempted)
	d.Granted, d.Grown, d.Expired = emptied(d.Granted), emptied(d.Grown), emptied(d.Expired)
	d.TimedOut = emptied(d.TimedOut)
}

// Preemption is a container taken so that an ask can start.
type Preemption struct {
	Victim *Container
	// For asked for a container of this Size.
	For  *App
	Size resource.Vector
	// Message says so in a sentence, for the victim's diagnostics.
	Message string
}

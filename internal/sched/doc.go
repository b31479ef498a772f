// Package sched decides who gets what. It is a pure state machine: events and
// the time go in, decisions come out, and the same input gives the same output.
// It is not safe for concurrent use, not even by readers.
//
// A caller repeats three steps: Advance the clock, report events (nodes,
// applications, asks, releases), and call Schedule, which returns what was
// decided. NextWake says when to do so again if no event comes first.
//
// # How a decision is made
//
// A share is one queue in one partition, and holds the totals. The asks that
// wait in a leaf's share stand in its line. A line groups them by shape, then
// by user, then by application, each level in a heap, so that whatever stops
// one ask (no node with room for that shape, the queue's maximum, the user's
// limit) takes all its like out of the way at once. A line with nothing to do
// sleeps: it leaves its parent's order until an event that could end its wait.
// A decision therefore walks from the root to the neediest line that is awake,
// takes its first ask, and finds a node in the partition's index of free space.
//
// Every order is total, and shares are compared as exact fractions. The tests
// hold a naive scheduler that scans everything, and must agree on every step.
package sched

// Package sched decides who gets what. It is a pure state machine: events and
// the time go in, decisions come out, and the same input gives the same output.
// It is not safe for concurrent use, not even by readers.
//
// A caller repeats three steps: Advance the clock, report events (nodes,
// applications, asks, releases), and call Schedule, which returns what was
// decided. NextWake says when to do so again if no event comes first.
// docs/scheduler-internals.md follows one ask through the code.
//
// # What holds what
//
// Every total belongs to a partition. The short names are those of variables.
//
//	queue ----- queuePartition (qp)   used, guaranteed, maximum; a parent covers its children
//	  user ---- userPartition  (up)   what the user limit is tested against
//	    App --- appPartition   (ap)   what one application holds and wants
//	      ask (k), Container (c)
//
// # Where a waiting ask sits
//
// A partition has two pools: the asks that name it, and those that borrow it.
// An ask has an entry in each pool that may serve it.
//
//	pool
//	  waitQueue (wq) of the root        its children that are awake, neediest first
//	    waitQueue of a leaf
//	      shapeBucket (sb)              one size of container
//	        userBucket (ub)             a heap; one user
//	          appBucket (ab)            a heap; one application
//	            entry (e)               a heap; one ask
//
// A decision walks from the root to the neediest leaf that is awake, takes its
// first ask, and chooses a node from the partition's nodeIndex.
//
// # Which event moves it
//
// Whatever stops one ask sets aside all that it would stop too, and only an
// event that could end that wait brings them back.
//
//	What stops it               What is set aside            What brings it back
//	the user limit              the user's buckets (block)   any change in the leaf (unblock)
//	a hard limit                the user's bucket (review)   any change of use under it (review)
//	the queue's maximum         the leaf (sleep)             any change in the leaf (wake)
//	no node has room            the shape's buckets (await)  a node with room (pool.offer)
//	its nodeFilter takes none   the entry (park)             a node that it admits (parking.offer)
//
// Every order is total, and shares are compared as exact fractions. The tests
// hold a naive scheduler that scans everything, and must agree on every step.
package sched

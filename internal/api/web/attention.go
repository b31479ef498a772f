package web

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"heddle/internal/manager/view"
)

const (
	// concernsPerKind keeps one kind of trouble from pushing the others out of view.
	concernsPerKind = 3
	longWait        = time.Minute
	recentFailure   = historySpan
)

// A concern is one thing that needs attention.
type concern struct {
	// Subject leads to the cause, and Links to what may cure it.
	Subject option
	Links   []option
	// Fact says what is wrong in a few words, and Why in full.
	Fact, Why string
	Since     time.Time
}

// A concernKind is the worst concerns of one kind.
type concernKind struct {
	ID, Title string
	Severe    bool
	Concerns  []concern
	// More counts those left out, which the page at All lists.
	More int
	All  string
}

// describeWorst fills a kind from items that are sorted worst first.
func describeWorst[T any](kind concernKind, items []T, describe func(T) concern) concernKind {
	for _, item := range items[:min(len(items), concernsPerKind)] {
		kind.Concerns = append(kind.Concerns, describe(item))
	}
	kind.More = len(items) - len(kind.Concerns)
	return kind
}

// attention returns what is wrong: first a broken guarantee, then what has cost work, then what is slow or wasted.
func attention(now time.Time, queues []*view.Queue, nodes []*view.Node, apps []*view.App, waiters []waiter) []concernKind {
	starved := starvedQueues(queues, waiters)
	return slices.DeleteFunc([]concernKind{
		starvedKind(starved),
		nodesOut(nodes, view.NodeLost),
		nodesOut(nodes, view.NodeUnhealthy),
		failures(now, apps),
		longWaits(now, waiters, starved[:min(len(starved), concernsPerKind)]),
		strandedNodes(nodes),
	}, func(kind concernKind) bool { return len(kind.Concerns) == 0 })
}

// starvedQueues returns first the one that has least of its guarantee.
func starvedQueues(queues []*view.Queue, waiters []waiter) []*queueWait {
	starved := slices.DeleteFunc(slices.Collect(maps.Values(queueWaits(queues, waiters))), func(w *queueWait) bool { return !w.Starved })
	slices.SortFunc(starved, func(a, b *queueWait) int {
		return cmp.Or(cmp.Compare(a.held, b.held), a.Since.Compare(b.Since), cmp.Compare(a.App.Queue, b.App.Queue), cmp.Compare(a.Partition, b.Partition))
	})
	return starved
}

func starvedKind(starved []*queueWait) concernKind {
	kind := concernKind{ID: "starved", Title: "Below its guarantee", Severe: true, All: "/cluster/scheduler?state=starved"}
	if len(starved) > concernsPerKind {
		kind.All += "&partition=" + url.QueryEscape(starved[concernsPerKind].Partition)
	}
	return describeWorst(kind, starved, func(w *queueWait) concern {
		t, p := w.figures.Guaranteed.Types[w.scarcest], w.figures
		c := concern{
			Subject: option{Label: w.App.Queue, Link: queuePath(w.App.Queue)}, Why: w.Why(), Since: w.Since, Links: w.Cures(),
			Fact: fmt.Sprintf("holds %s of %s%s", oneType(t, p.Allocated.Vector[w.scarcest]), oneType(t, p.Guaranteed.Vector[w.scarcest]), inPartition(w.Partition)),
		}
		if !w.Unlisted {
			c.Links = append(c.Links, option{Label: "The application that waits", Link: appPath(w.App.ID)})
		}
		return c
	})
}

func inPartition(name string) string {
	if name == "" {
		return ""
	}
	return " in partition " + name
}

// keysOnQueuePage are those of a queueForm that a wait may name.
var keysOnQueuePage = []string{"capacity", "maximum-capacity", "maximum-am-resource-percent", "minimum-user-limit-percent", "user-limit-factor", "max-parallel-apps"}

// Cures lead to the key behind a wait, and to whoever holds most of what it wants.
func (w waiter) Cures() (links []option) {
	if key := shortKey(w.Setting.Key); key != w.Setting.Key {
		link := keyPath(w.Setting)
		if name, own := strings.CutPrefix(key, w.Queue+"."); own && slices.Contains(keysOnQueuePage, strings.TrimPrefix(name, "accessible-node-labels."+w.Partition+".")) {
			link = queuePath(w.Queue) + "#change-fields"
		}
		links = append(links, option{Label: "Change " + key, Link: link})
	}
	if len(w.Holders) > 0 {
		links = append(links, option{Label: "Held by " + w.Holders[0].Name, Link: holderPath(w.Holders[0])})
	}
	if w.Reason == "no-nodes" || w.Reason == "too-large" {
		links = append(links, option{Label: "The partition's nodes", Link: "/cluster/nodes?partition=" + url.QueryEscape(cmp.Or(w.Partition, defaultOnly))})
	}
	return links
}

// nodesOut leaves out drained nodes, of which an operator knows.
func nodesOut(nodes []*view.Node, state view.NodeState) concernKind {
	out := slices.DeleteFunc(slices.Clone(nodes), func(n *view.Node) bool { return n.State != state || n.Drain != nil })
	slices.SortStableFunc(out, func(a, b *view.Node) int {
		return cmp.Or(b.Outage.Containers-a.Outage.Containers, b.Outage.Since.Compare(a.Outage.Since))
	})
	name := strings.ToLower(string(state))
	kind := concernKind{ID: name, Title: reasonName(name) + " node", Severe: true, All: "/cluster/nodes?state=" + name}
	return describeWorst(kind, out, func(n *view.Node) concern {
		c := concern{
			Subject: option{Label: n.ID, Link: nodePath(n.ID)}, Since: n.Outage.Since, Why: shorten(whyOut(n)) + " " + cureOf(n),
			Fact: "with " + vector(n.Total),
		}
		if n.Outage.Containers > 0 {
			c.Fact += ", which ended " + plural(n.Outage.Containers, "container")
		}
		return c
	})
}

func failures(now time.Time, apps []*view.App) concernKind {
	failed := slices.DeleteFunc(slices.Clone(apps), func(app *view.App) bool { return outcome(app) != "failed" || now.Sub(app.Finished) > recentFailure })
	slices.SortStableFunc(failed, func(a, b *view.App) int { return b.Finished.Compare(a.Finished) })
	return describeWorst(concernKind{ID: "failed", Title: "Failed", All: "/cluster/apps?state=failed"}, failed, func(app *view.App) concern {
		c := appConcern(app, app.Finished)
		firstLine, _, _ := strings.Cut(strings.TrimSpace(app.Diagnostics), "\n")
		if c.Why = cmp.Or(shorten(firstLine), "It gave no reason."); app.Outline {
			c.Why = "Only those who may view the application are told why."
		}
		return c
	})
}

func appConcern(app *view.App, since time.Time) concern {
	return concern{
		Subject: option{Label: shorten(cmp.Or(app.Name, app.ID.String())), Link: appPath(app.ID)},
		Fact:    fmt.Sprintf("of %s in %s", app.User, app.Queue), Since: since,
	}
}

// longWaits leaves out the applications that are shown with their starved queues.
func longWaits(now time.Time, waiters []waiter, shown []*queueWait) concernKind {
	seen := map[*view.App]bool{}
	for _, w := range shown {
		seen[w.App] = true
	}
	var long []waiter
	for _, w := range waiters {
		if now.Sub(w.Since) >= longWait && !w.Unlisted && !seen[w.App] {
			long, seen[w.App] = append(long, w), true
		}
	}
	return describeWorst(concernKind{ID: "long-waits", Title: "Long wait", All: "/cluster/apps?state=waiting&sort=-elapsed"}, long, func(w waiter) concern {
		c := appConcern(w.App, w.Since)
		c.Why, c.Links = w.Why(), w.Cures()
		return c
	})
}

func strandedNodes(nodes []*view.Node) concernKind {
	stranded := slices.DeleteFunc(slices.Clone(nodes), func(n *view.Node) bool { return n.Stranded.Vector.IsZero() })
	slices.SortStableFunc(stranded, func(a, b *view.Node) int { return slices.Compare(b.Stranded.Vector[:], a.Stranded.Vector[:]) })
	return describeWorst(concernKind{ID: "stranded", Title: "Stranded", All: "/cluster/nodes?state=stranded"}, stranded, func(n *view.Node) concern {
		return concern{
			Subject: option{Label: n.ID, Link: nodePath(n.ID)}, Why: whyStranded(n),
			Fact: fmt.Sprintf("has %s free that nothing can use", vector(n.Stranded)),
		}
	})
}

package manager

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"heddle/internal/manager/record"
	"heddle/internal/manager/settings"
	"heddle/internal/manager/view"
	"heddle/internal/policy"
	"heddle/internal/resource"
	"heddle/internal/sched"
)

var setupCommands = commands{
	// file replaces the policy file, and file+ changes keys in it.
	"file": func(s *scenario, w words) { s.start.File.Document = document(w...) },
	"file+": func(s *scenario, w words) {
		s.start.File.Document = s.start.File.Document.Clone()
		for p := range document(w...).All() {
			s.start.File.Document.Put(p)
		}
	},
	"site": func(s *scenario, w words) {
		s.start.File.Site.Config = s.start.File.Site.Config.Clone()
		for _, word := range w {
			key, value, _ := strings.Cut(word, "=")
			s.start.File.Site.Config.Set(key, value)
		}
	},
	"types": func(s *scenario, w words) {
		s.start.File.Site.Types = resource.Basic()
		for _, name := range w {
			s.start.File.Site.Types = append(s.start.File.Site.Types, resource.Type{Name: name})
		}
	},
	"start": func(s *scenario, w words) {
		set := &s.start.Settings
		set.AdminACL, set.ReadOnlyPolicy, set.QueueAdminsEdit = w.get("admins", "*"), w.has("read-only"), w.has("queue-admins")
		set.MaxFinishedApps, set.MasterBlacklist = int(numbers(w.get("keep", "1000"))[0]), float64(numbers(w.get("avoid", "20%"))[0])/100
		set.NodeExpiry = s.duration(w.get("node-expiry", "1000h"))
		if err := s.restart(); err != nil {
			s.say("not started: %v", err)
		}
	},
	"wait": func(s *scenario, w words) { s.pass(s.duration(w[0]), s.endStep) },
	"store": func(s *scenario, w words) {
		s.storeErr, s.storeHeld = nil, w[0] == "slow"
		if w[0] == "fails" {
			s.storeErr = errDiskFull
		}
	},
}

var clientCommands = commands{
	"submit": func(s *scenario, w words) {
		sub := Submission{
			ID: appNamed(w[0]), Name: w[0], Queue: w.get("queue", ""), Unmanaged: w.has("unmanaged"), KeepContainers: w.has("keep"),
			Lifetime: s.duration(w.get("lifetime", "0s")), FailureWindow: s.duration(w.get("window", "0s")), ModifyACL: w.get("modify", ""),
			MasterAsks: []Ask{{Location: AnyLocation, Size: sizeNamed(w.get("master", "1024")), Partition: w.optional("partition")}},
			Tags:       w.list("tags"), Launch: make([]byte, numbers(w.get("launch", "10"))[0]),
		}
		s.Submit(w.caller("alice"), sub, s.reply("submit "+w[0]))
	},
	"kill": func(s *scenario, w words) { s.Kill(w.caller("alice"), appNamed(w[0]), "", s.reply("kill "+w[0])) },
	"move": func(s *scenario, w words) { s.Move(w.caller("alice"), appNamed(w[0]), w[1], s.reply("move "+w[0])) },
	"fail": func(s *scenario, w words) {
		s.FailAttempt(w.caller("alice"), attemptNamed(w[0]), s.reply("fail "+w[0]))
	},
	"priority": func(s *scenario, w words) {
		s.SetPriority(w.caller("alice"), appNamed(w[0]), int32(numbers(w[1])[0]), s.reply("priority "+w[0]))
	},
	"deadline": func(s *scenario, w words) {
		s.SetDeadline(w.caller("alice"), appNamed(w[0]), s.now.Add(s.duration(w[1])), s.reply("deadline "+w[0]))
	},
	"signal": func(s *scenario, w words) {
		s.reply("signal")(s.Signal(w.caller("alice"), Signal{containerNamed(w[0]), SignalCommand(w[1])}))
	},
	"add-partition": func(s *scenario, w words) {
		s.AddPartitions(w.caller(admin.User), []Partition{{Name: w[0], Exclusive: !w.has("shared")}}, s.reply("add "+w[0]))
	},
	"remove-partition": func(s *scenario, w words) { s.RemovePartitions(admin, w, s.reply("remove "+w[0])) },
	"assign": func(s *scenario, w words) {
		s.AssignNodes(admin, map[string]string{w[0]: w.get("to", "")}, w.has("only-known"), s.reply("assign "+w[0]))
	},
	"resize-node": func(s *scenario, w words) {
		s.reply("resize")(s.ResizeNodes(admin, map[string]resource.Vector{w[0] + ":1": sizeNamed(w[1])}))
	},
	"exclude": func(s *scenario, w words) {
		s.start.Hosts = settings.HostList{Exclude: map[string]*time.Duration{}}
		for _, host := range w.list("hosts") {
			s.start.Hosts.Exclude[host] = nil
		}
		s.reply("exclude")(s.SetHosts(admin, s.start.Hosts, Decommission{Graceful: w.has("gracefully")}))
	},
	"refresh": func(s *scenario, w words) {
		p, err := s.Policies().ProposeFile(s.Access(admin), s.start.File, w.has("overwrite"))
		s.applyProposal("refresh", admin, p, err)
	},
	"edit":       func(s *scenario, w words) { s.changePolicy("edit", w, PolicyChange{Edit: editOf(w)}) },
	"rollback":   func(s *scenario, w words) { s.changePolicy("rollback", w, PolicyChange{Rollback: numbers(w[0])[0]}) },
	"apply-file": func(s *scenario, w words) { s.changePolicy("apply", w, PolicyChange{Replace: s.start.File.Document}) },
	"plan":       (*scenario).plan,
}

// editOf reads "root.a:capacity=50" and "remove=root.b".
func editOf(w words) *policy.Change {
	change := &policy.Change{Remove: w.list("remove")}
	for _, word := range w {
		if path, setting, ok := strings.Cut(word, ":"); ok {
			key, value, _ := strings.Cut(setting, "=")
			change.Update = append(change.Update, policy.QueueChange{Path: path, Set: []policy.KeyValue{{Key: key, Value: &value}}})
		}
	}
	return change
}

func (s *scenario) changePolicy(what string, w words, change PolicyChange) {
	caller, ps := w.caller(admin.User), s.Policies()
	change.Base = numbers(w.get("base", "0"))[0]
	p, err := ps.Propose(s.Access(caller), change, s.start.File.Document)
	s.applyProposal(what, caller, p, errors.Join(ps.CheckEditable(), err))
}

func (s *scenario) applyProposal(what string, caller Caller, p *Proposal, err error) {
	if err != nil {
		s.reply(what)(err)
		return
	}
	s.ApplyPolicy(caller, p, s.reply(fmt.Sprintf("%s to version %d", what, p.Version())))
}

func (w *world) preview(change PolicyChange) (*view.Plan, error) {
	p, err := w.Policies().Propose(w.Access(admin), change, nil)
	if err != nil {
		return nil, err
	}
	try, err := w.PlanPolicy(p)
	if err != nil {
		return nil, err
	}
	return try()
}

func (s *scenario) plan(w words) {
	plan, err := s.preview(PolicyChange{Edit: editOf(w)})
	if err != nil {
		s.reply("plan")(err)
		return
	}
	for _, c := range plan.Changes {
		s.say("%s", c.Text)
	}
	for _, q := range plan.Queues {
		s.say("%s: guaranteed %d -> %d, maximum %d -> %d, AM limit %d -> %d, uses %d, over: %t", q.Path, q.Before.Guaranteed.Memory(), q.After.Guaranteed.Memory(),
			q.Before.Maximum.Memory(), q.After.Maximum.Memory(), q.Before.AMLimit.Memory(), q.After.AMLimit.Memory(), q.Used.Memory(), q.OverMaximum)
	}
	for _, start := range plan.Starts {
		s.say("%s would get %d containers, master: %t", start.App, start.Containers, start.Master)
	}
}

// peerCommands are the calls of nodes and masters.
var peerCommands = commands{
	"node": func(s *scenario, w words) {
		r := &NodeRegistration{Host: w[0], Port: 1, HTTPPort: 2, Total: sizeNamed(w[1]), Partition: w.optional("partition"), Finished: exitsOf(w)}
		for _, name := range w.list("running") {
			r.Running = append(r.Running, RunningContainer{ID: containerNamed(name), Size: resource.Of(1024, 1), Created: dawn})
		}
		for _, name := range w.list("apps") {
			r.Apps = append(r.Apps, appNamed(name))
		}
		s.responseIDs[w[0]] = 0
		s.sayOrders(w[0], s.RegisterNode(r))
	},
	"beat": func(s *scenario, w words) {
		h := &Heartbeat{Node: w[0] + ":1", ResponseID: s.responseID(w), Finished: exitsOf(w), HealthReport: w.get("unhealthy", "")}
		h.Unhealthy = h.HealthReport != ""
		for _, name := range slices.Concat(w.list("started"), w.list("localizing")) {
			h.Started = append(h.Started, StartedContainer{containerNamed(name), slices.Contains(w.list("localizing"), name)})
		}
		orders := s.Heartbeat(h)
		if s.sayOrders(w[0], orders); orders.Action == NodeNormal {
			s.responseIDs[w[0]] = orders.ResponseID
		}
	},
	"goodbye": func(s *scenario, w words) { s.UnregisterNode(w[0] + ":1") },
	"launched": func(s *scenario, w words) {
		switch {
		case w.optional("retrying") != nil:
			s.MasterLaunchDelayed(attemptNamed(w[0]), errors.New(w.get("retrying", "")))
		case w.optional("error") != nil:
			s.MasterLaunched(attemptNamed(w[0]), errors.New(w.get("error", "")))
		default:
			s.MasterLaunched(attemptNamed(w[0]), nil)
		}
	},
	"register": func(s *scenario, w words) {
		answer, err := s.RegisterMaster(Registration{Attempt: attemptNamed(w[0])})
		if err != nil {
			s.reply("register " + w[0])(err)
			return
		}
		s.responseIDs[w[0]] = 0
		s.sayLists(w[0], "kept", grantNames(answer.Kept), "tokens for", answer.NodeTokens)
	},
	"allocate": (*scenario).allocate,
	"finish": func(s *scenario, w words) {
		diagnostics := strings.Repeat("x", int(numbers(w.get("diagnostics", "0"))[0]))
		s.FinishMaster(Finish{Attempt: attemptNamed(w[0]), Status: view.FinalStatus(w[1]), Diagnostics: diagnostics}, s.reply("finish "+w[0]))
	},
}

// responseID is the next one, or with "again" the last, or the one given.
func (s *scenario) responseID(w words) int32 {
	if w.has("again") {
		return s.responseIDs[w[0]] - 1
	}
	return int32(numbers(w.get("id", fmt.Sprint(s.responseIDs[w[0]])))[0])
}

// exitsOf reads "exited=c1.1.2:137".
func exitsOf(w words) (exits []ContainerExit) {
	for _, word := range w.list("exited") {
		name, status, _ := strings.Cut(word, ":")
		exits = append(exits, ContainerExit{containerNamed(name), int32(numbers(status)[0]), "exit " + status})
	}
	return exits
}

func (s *scenario) allocate(w words) {
	r := &Allocate{Attempt: attemptNamed(w[0]), ResponseID: s.responseID(w), BlacklistAdd: w.list("blacklist"), NodeKey: int32(numbers(w.get("key", "0"))[0])}
	for i, word := range w.list("ask") {
		count, size, _ := strings.Cut(word, "x")
		r.Asks = append(r.Asks, Rows([]Ask{{Priority: int32(i + 1), Location: AnyLocation, Count: int32(numbers(count)[0]), Size: sizeNamed(size), Partition: w.optional("partition")}})...)
	}
	for _, rack := range w.list("only-on") {
		r.Asks[0].Strict = true
		r.Asks = append(r.Asks, sched.Ask{Priority: 1, Place: rack, Count: r.Asks[0].Count, Size: r.Asks[0].Size})
	}
	for _, name := range w.list("release") {
		r.Release = append(r.Release, containerNamed(name))
	}
	for _, word := range w.list("resize") {
		name, size, _ := strings.Cut(word, ":")
		r.Resizes = append(r.Resizes, Resize{containerNamed(name), int32(numbers(w.get("version", "0"))[0]), sizeNamed(size)})
	}
	answer, err := s.Allocate(r)
	if err != nil {
		s.reply("allocate " + w[0])(err)
		return
	}
	s.responseIDs[w[0]] = answer.ResponseID
	s.sayLists(w[0], "granted", grantNames(answer.Granted), "kept", grantNames(answer.Kept), "tokens for", answer.NodeTokens,
		"completed", each(answer.Completed, func(e ContainerExit) string { return fmt.Sprintf("%s:%d", e.ID, e.Status) }),
		"increased", grantNames(answer.Increased), "decreased", grantNames(answer.Decreased), "preempt", answer.Preempt,
		"not resized", each(answer.ResizeErrors, func(e ResizeError) string { return e.Reason }),
		"nodes", each(answer.UpdatedNodes, func(n *view.Node) string { return n.Host + ":" + string(n.State) }))
}

func each[T any](items []T, name func(T) string) (names []string) {
	for _, item := range items {
		names = append(names, name(item))
	}
	return names
}

func grantNames(grants []Grant) []string {
	return each(grants, func(g Grant) string { return fmt.Sprintf("%s@%s", g.ID, strings.TrimSuffix(g.Node, ":1")) })
}

// sayLists prints the labelled lists that are not empty.
func (s *scenario) sayLists(who string, labelsAndLists ...any) {
	for pair := range slices.Chunk(labelsAndLists, 2) {
		if list := fmt.Sprint(pair[1]); list != "[]" {
			s.say("%s: %s %s", who, pair[0], list[1:len(list)-1])
		}
	}
}

func (s *scenario) sayOrders(host string, o NodeOrders) {
	if o.Action != NodeNormal {
		s.say("%s: %s: %s", host, [...]string{NodeResync: "register again", NodeShutdown: "shut down"}[o.Action], o.Message)
	}
	if o.Total != nil {
		s.say("%s: offer %s", host, s.resources(*o.Total))
	}
	s.sayLists(host, "kill", o.Kill, "forget", o.Forget, "clean up", o.CleanUpApps, "signal", o.Signals, "resize", grantNames(o.Resize))
}

var readCommands = commands{
	"app": func(s *scenario, w words) {
		a, err := s.App(appNamed(w[0]))
		if err != nil {
			s.say("%v", err)
			return
		}
		s.say("%s: %s (%s) in %s, priority %d, holds %s; attempts %v", a.ID, a.State, a.FinalStatus, a.Queue, a.Priority, a.Allocated,
			each(a.Attempts, func(t view.Attempt) string { return string(t.State) }))
		if len(a.Diagnostics) > 1000 {
			s.say("  %d bytes of diagnostics", len(a.Diagnostics))
		} else if a.Diagnostics != "" && a.Waiting == "" || w.has("why") {
			s.say("  %s", a.Diagnostics)
		} else if a.Waiting != "" {
			s.say("  waits for %s", a.Waiting)
		}
		if w.has("deadline") {
			s.say("  may live %v", a.Deadline.Sub(a.Submitted))
		}
		if w.has("use") {
			s.say("  resource-seconds %v; preempted %d", a.ResourceSeconds.Vector[:len(s.types)], a.PreemptedContainers)
		}
	},
	"ended": func(s *scenario, w words) {
		all, _ := s.Containers(appNamed(w[0]))
		s.say("%v", each(all.Ended, func(c view.EndedContainer) string { return fmt.Sprintf("%s:%d", c.ID, c.ExitStatus) }))
		s.say("%d failed, %d omitted, partial: %t; logs on %v", all.Failed, all.Omitted, all.CountsPartial, slices.Sorted(maps.Keys(all.Nodes)))
		if c := all.FirstFailure(); c != nil {
			s.say("first, %s %s: %s", c.ID, c.Outcome(), c.Diagnostics)
		}
		a, _ := s.App(appNamed(w[0]))
		s.say("%d attempts, %d counted of %d", len(a.Attempts), a.CountedFailures, a.MaxAttempts)
	},
	"waited": func(s *scenario, w words) {
		e, _ := s.Explain(appNamed(w[0]))
		s.say("%s waited %v. %s", e.App, e.Waited, e.Summary)
		for _, p := range e.Preemptions {
			s.say("%s was taken for %s", p.Victim, p.For)
		}
	},
	"queue": func(s *scenario, w words) {
		q, err := s.QueueFigures().Find(w[0])
		if err != nil {
			s.say("%v", err)
			return
		}
		in := q.In(w.get("partition", ""))
		s.say("%s: %s, guaranteed %s; maximum %s; allocated %s", q.Path, q.State, in.Guaranteed, in.Maximum, in.Allocated)
	},
	"nodes": func(s *scenario, _ words) {
		for _, n := range s.Nodes() {
			s.say("%s: %s in partition %q, %d of %d MiB", n.Host, n.State, n.Partition, n.Allocated.Memory(), n.Total.Memory())
		}
	},
	"outages": func(s *scenario, _ words) {
		for _, n := range s.Nodes() {
			if o := n.Outage; o != nil {
				s.say("%s: %s for %v; it %s; ran %v", n.Host, n.State, s.now.Sub(o.Since), o.Reason, o.Ran)
			}
		}
	},
	"history": func(s *scenario, _ words) {
		for _, v := range s.Policies().History() {
			s.say("version %d, %s by %s %v", v.Version, v.Route, v.Author, each(v.Changes, func(c view.KeyChange) string { return c.Text }))
		}
	},
	"stored": func(s *scenario, _ words) {
		s.say("stored: %v", each(s.records(), func(r record.Record) string { return r.Kind + "/" + strings.TrimLeft(r.Key[:min(len(r.Key), 18)], "0") }))
	},
}

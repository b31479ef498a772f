package policy

import (
	"maps"
	"slices"
	"strings"
	"time"

	"heddle/internal/hadoop/conf"
)

const (
	keyWindows = Prefix + "windows"
	maxWindows = 16
	// maxVariants bounds the sets of windows that are ever in force together, as each is a whole policy.
	maxVariants = 32
	week        = 7 * 24 * time.Hour
)

// windowKeys are the last parts of the keys that a window may set, besides those that name a user or a group.
var windowKeys = []string{
	keyCapacity, keyMaximum, keyMinUserLimit, keyUserLimitFactor, keyMaxAMPercent, keyMaxApplications, keyMaxParallelApps, "weight",
	keyMaxAllocation, keyMaxAllocation + "-mb", keyMaxAllocation + "-vcores", keyMaxLifetime, keyDefaultLifetime,
}

// window replaces some keys at some times of the week.
type window struct {
	name string
	schedule
	// sets has the window's properties, under the keys that they replace.
	sets map[string]conf.Property
}

// windowSet has a bit for each window that is in force.
type windowSet uint32

// windows is shared by a policy as written and its variants.
type windows struct {
	list []window
	// variants has a policy for each set that is ever in force, and for the empty one.
	variants map[windowSet]*Policy
}

func (l *loader) readWindows() *windows {
	names := l.Strings(keyWindows)
	if len(names) > maxWindows {
		l.Errorf(keyWindows, "lists %d windows, and the limit is %d", len(names), maxWindows)
		names = names[:maxWindows]
	}
	all := &windows{variants: map[windowSet]*Policy{}}
	for _, name := range names {
		if strings.Contains(name, ".") {
			l.Errorf(keyWindows, "the name %q has a dot; choose another", name)
		} else if !slices.ContainsFunc(all.list, func(w window) bool { return w.name == name }) {
			all.list = append(all.list, l.readWindow(name))
		}
	}
	for _, key := range l.Keys(keyWindows + ".") {
		if name, _, _ := strings.Cut(key[len(keyWindows)+1:], "."); !slices.Contains(names, name) {
			l.MarkRead(key)
			l.Warnf(key, "has no effect, since %s does not list %q", keyWindows, name)
		}
	}
	if len(all.list) == 0 {
		return nil
	}
	return all
}

func (l *loader) readWindow(name string) window {
	prefix := keyWindows + "." + name + "."
	w := window{name: name, sets: map[string]conf.Property{}}
	if l.String(prefix+"when", "") == "" {
		l.Errorf(keyWindows, "window %s has no time; set %swhen, such as to Mon-Fri 20:00-06:00", name, prefix)
	}
	w.schedule = conf.Get(l.Reader, prefix+"when", schedule{}, parseSchedule)
	zone := l.String(prefix+"zone", "Local")
	var err error
	if w.zone, err = time.LoadLocation(zone); err != nil {
		l.Errorf(prefix+"zone", "%.80q is not a time zone; write one such as Europe/Berlin", zone)
	}
	for _, key := range l.Keys(prefix) {
		rest := key[len(prefix):]
		p, set := l.Lookup(key)
		written, _ := l.keys.config.Lookup(Prefix + rest)
		switch {
		case rest == "when" || rest == "zone":
		case !slices.Contains(windowKeys, endingOf(rest, false).part) && !strings.Contains(rest, "."+keyUserMaximum+".") && !strings.Contains(rest, "."+keyGroupMaximum+"."):
			l.Errorf(key, "is not a capacity, a maximum or a limit, and a window can set nothing else")
		case written.Final:
			l.Errorf(key, "would replace a key that is final in %s", written.Source)
		case set:
			w.sets[Prefix+rest] = p
		}
	}
	return w
}

func (ws *windows) at(t time.Time) (set windowSet) {
	for i := range ws.list {
		if ws.list[i].covers(t) {
			set |= 1 << i
		}
	}
	return set
}

func (ws *windows) nextEdge(t time.Time) time.Time {
	next := t.Add(week)
	for i := range ws.list {
		if edge := ws.list[i].nextEdge(t); edge.Before(next) {
			next = edge
		}
	}
	return next
}

func (ws *windows) in(set windowSet) (list []*window) {
	for i := range ws.list {
		if set&(1<<i) != 0 {
			list = append(list, &ws.list[i])
		}
	}
	return list
}

func (ws *windows) names(set windowSet) (names []string) {
	for _, w := range ws.in(set) {
		names = append(names, w.name)
	}
	return names
}

// occurring returns each set that is in force at some time, with the first such time.
// It goes through a whole year, since zones change their clocks on different days.
func (ws *windows) occurring() map[windowSet]time.Time {
	sets := map[windowSet]time.Time{}
	start := time.Date(2027, time.January, 4, 0, 0, 0, 0, time.UTC)
	for t := start; t.Sub(start) < 53*week; t = ws.nextEdge(t) {
		if set := ws.at(t); sets[set].IsZero() {
			sets[set] = t
		}
	}
	return sets
}

// loadVariants validates the policy under each set of windows, and returns the problems that only those have.
func (p *Policy) loadVariants(known Problems) (problems Problems) {
	ws, seen := p.windows, map[conf.Problem]bool{}
	for _, problem := range known {
		seen[problem] = true
	}
	ws.variants[0] = p
	sets := ws.occurring()
	if delete(sets, 0); len(sets) > maxVariants {
		listed, _ := p.keys.config.Lookup(keyWindows)
		return Problems{listed.Errorf("the windows overlap in %d ways, and the limit is %d; join some of them", len(sets), maxVariants)}
	}
	for _, set := range slices.Sorted(maps.Keys(sets)) {
		during := " (during " + strings.Join(ws.names(set), " and ") + ")"
		for _, problem := range p.loadVariant(set, sets[set]) {
			if !seen[problem] {
				seen[problem] = true
				problem.Message += during
				problems = append(problems, problem)
			}
		}
	}
	return problems
}

func (p *Policy) loadVariant(set windowSet, example time.Time) (problems Problems) {
	config, setBy := p.keys.config.Clone(), map[string]conf.Property{}
	for _, w := range p.windows.in(set) {
		for key, property := range w.sets {
			if other, twice := setBy[key]; twice {
				problems = append(problems, property.Errorf("overlaps %s, as on %s; two windows cannot set one key at one time",
					other.Key, example.In(w.zone).Format("Monday at 15:04")))
			}
			setBy[key] = property
			property.Key = key
			config.Put(property)
		}
	}
	if len(problems) > 0 {
		return problems
	}
	l := newLoader(&Globals{Types: p.Types, document: p.document, site: p.site, keys: indexKeys(config), inForce: set})
	variant := l.readPolicy(nil)
	variant.windows, variant.warnings, p.windows.variants[set] = p.windows, p.warnings, variant
	problems = l.locate(variant)
	for _, unread := range l.Unread() {
		for i := range problems {
			// A misspelt queue would leave the window half applied.
			if written, ok := setBy[unread.Key]; ok && problems[i].Key == unread.Key {
				problems[i].Key, problems[i].Severity = written.Key, conf.Error
			}
		}
	}
	return problems
}

// At returns the policy that is in force at a time. If that is another than p,
// it has no auto-created queues until Succeed.
func (p *Policy) At(t time.Time) *Policy {
	if p.windows == nil {
		return p
	}
	set := p.windows.at(t)
	// Should a zone's new rules bring windows together that were never validated together, the last gives way.
	for bit := windowSet(1 << maxWindows); p.windows.variants[set] == nil; bit >>= 1 {
		set &^= bit
	}
	if set == p.inForce {
		return p
	}
	return p.windows.variants[set]
}

// Windows names the windows whose keys this policy has.
func (g *Globals) Windows() []string {
	if g.windows == nil {
		return nil
	}
	return g.windows.names(g.inForce)
}

// WindowKey returns the key of a window in force that replaces key, or "".
func (g *Globals) WindowKey(key string) string {
	if g.windows != nil {
		for _, w := range g.windows.in(g.inForce) {
			if p, ok := w.sets[key]; ok {
				return p.Key
			}
		}
	}
	return ""
}

// Written returns the value that this policy has for a key, or "".
func (g *Globals) Written(key string) string {
	p, _ := g.keys.config.Lookup(key)
	return strings.TrimSpace(p.Value)
}

// Variants returns the policy under each set of windows that is ever in force.
func (g *Globals) Variants() (variants []*Policy) {
	if g.windows != nil {
		for _, set := range slices.Sorted(maps.Keys(g.windows.variants))[1:] {
			variants = append(variants, g.windows.variants[set])
		}
	}
	return variants
}

// Zone is that of the first window, or UTC.
func (g *Globals) Zone() *time.Location {
	if g.windows == nil {
		return time.UTC
	}
	return g.windows.list[0].zone
}

// NextWindowChange returns when, after t, a window next begins or ends, in that window's zone.
func (g *Globals) NextWindowChange(t time.Time) (time.Time, bool) {
	if g.windows == nil {
		return t, false
	}
	now := g.windows.at(t)
	for next := g.windows.nextEdge(t); next.Sub(t) < 3*week; next = g.windows.nextEdge(next) {
		if changed := g.windows.at(next) ^ now; changed != 0 {
			return next.In(g.windows.in(changed)[0].zone), true
		}
	}
	return t, false
}

// WindowChanges returns the times in the week after t at which a window begins or ends.
func (g *Globals) WindowChanges(t time.Time) (times []time.Time) {
	for next, ok := g.NextWindowChange(t); ok && next.Sub(t) <= week; next, ok = g.NextWindowChange(next) {
		times = append(times, next)
	}
	return times
}

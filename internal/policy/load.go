package policy

import (
	"cmp"
	"slices"
	"strings"

	"heddle/internal/hadoop/conf"
	"heddle/internal/resource"
)

// Limits on the tree, auto-created queues included.
const (
	MaxQueues     = 100_000
	MaxDepth      = 32
	MaxNameLength = 255
)

// MaxShares bounds the written queues times the partitions that keys name,
// since every queue has a share of every partition.
const MaxShares = 1_000_000

// Site is what a policy needs from the rest of the configuration.
type Site struct {
	// Config holds yarn-site.xml and resource-types.xml. The policy takes the
	// keys for which Reads is true, under its own. It may be nil.
	Config *conf.Config
	// Types are the cluster's resource types; nil means memory and vcores.
	Types resource.Types
}

// Reads reports whether a key of the site configuration belongs to the policy,
// which then validates it.
func Reads(key string) bool {
	if rest, ok := strings.CutPrefix(key, resourceTypesPrefix); ok {
		return strings.HasSuffix(rest, "."+keyMinAllocation) || strings.HasSuffix(rest, "."+keyMaxAllocation)
	}
	return strings.HasPrefix(key, Prefix) || strings.HasPrefix(key, PreemptionPrefix) || slices.Contains(siteKeys, key)
}

// Load validates a document, as ReadFile returns or a store keeps it, and
// reports every problem. The policy is nil if any of them is an error. It keeps
// the document, which must not change afterwards.
func Load(document *conf.Config, site Site) (*Policy, Problems) {
	return load(document, site, nil)
}

// load is Load, with JSON rules that need not be parsed again if their text matches.
func load(document *conf.Config, site Site, known *ruleList) (*Policy, Problems) {
	if site.Types == nil {
		site.Types = resource.Basic()
	}
	merged, problems := layer(document, site)
	l := newLoader(&Globals{Types: site.Types, document: document, site: site, keys: indexKeys(merged)})
	l.Report(problems...)
	p := l.readPolicy(known)
	p.warnings = map[conf.Problem]bool{}
	if problems = l.locate(p); p.windows != nil && !problems.HasErrors() {
		problems = append(problems, p.loadVariants(problems)...)
	}
	if problems = problems.Sorted(); problems.HasErrors() {
		return nil, problems
	}
	for _, warning := range problems {
		p.warnings[warning] = true
	}
	return p, problems
}

func (l *loader) readPolicy(known *ruleList) *Policy {
	l.readGlobals()
	l.windows = l.readWindows()
	p := newPolicy(l.Globals, l.readTree(nil, RootPath, Source{}))
	if l.queues <= MaxQueues {
		l.checkTree(p)
		l.placement = l.readPlacement(p, known)
		l.checkUnread(p)
		l.warnOfSpelling()
		l.warnOfPartitionNames(p)
		l.warnOfOpenACLs(p)
	}
	return p
}

// layer lays the document over the site's policy keys.
func layer(document *conf.Config, site Site) (*conf.Config, Problems) {
	merged, beneath := document.Clone(), cmp.Or(site.Config, &conf.Config{})
	var problems Problems
	if p, ok := merged.Lookup(keyACLsEnabled); ok {
		// Whoever may edit queues must not thereby turn authorization off.
		problems = append(problems, p.Warnf("has no effect in the policy; move it to yarn-site.xml"))
		merged.Delete(keyACLsEnabled)
	}
	reader := conf.NewReader(beneath)
	for p := range beneath.All() {
		over, overridden := merged.Lookup(p.Key)
		if !Reads(p.Key) || overridden && !p.Final {
			continue
		}
		p, _ = reader.Untrimmed(p.Key) // an expansion that fails here fails again when read
		if merged.Put(p); overridden && over.Value != p.Value {
			problems = append(problems, over.Warnf("has no effect, since it is final in %s", p.Source))
		}
	}
	return merged, problems
}

// loader reads settings, and gathers the problems that it meets.
type loader struct {
	*conf.Reader
	*Globals
	queues         int
	ruleProblems   int
	warnedOfVCores bool
	capacities     map[string]Capacity // by text, since large trees repeat few values
}

func newLoader(g *Globals) *loader {
	return &loader{Reader: conf.NewReader(g.keys.config), Globals: g, capacities: map[string]Capacity{}}
}

// readTree reads a written queue and everything below it.
func (l *loader) readTree(parent *Queue, name string, listed Source) *Queue {
	path, depth := name, 1
	if parent != nil {
		path = parent.Path + "." + name
		depth = strings.Count(path, ".") + 1
	}
	s := l.scope(Prefix + path + ".")
	children := l.childNames(s, depth)
	q := &Queue{Parent: parent, Settings: &Settings{Path: path, Name: name, listed: listed}}
	s.readCreation(q)
	q.Leaf = len(children.Value) == 0 && q.Creates == NoCreation && parent != nil
	if parent == nil {
		q.listed = children.Source
		if len(children.Value) == 0 && q.Creates == NoCreation {
			l.Report(children.Source.errorf("root has no queues; list them here, such as \"default\", and give each a capacity"))
		}
	}
	s.readSettings(q)
	before := l.queues
	if l.queues += len(children.Value); before <= MaxQueues && l.queues > MaxQueues {
		l.Report(children.Source.errorf("takes the policy past the limit of %d queues; remove some, or create them on demand", MaxQueues))
	}
	for _, child := range children.Value {
		if l.queues > MaxQueues {
			break
		}
		q.Children = append(q.Children, l.readTree(q, child, children.Source))
	}
	return q
}

func (l *loader) childNames(s scope, depth int) Setting[[]string] {
	list := s.text(keyQueues, "")
	names := conf.SplitList(list.Value)
	if len(names) > 0 && depth >= MaxDepth {
		l.Report(list.Source.errorf("nests queues deeper than the limit of %d levels; flatten the tree", MaxDepth))
		names = nil
	} else if written := strings.FieldsFunc(list.Value, func(r rune) bool { return r == ',' }); len(written) != len(names) {
		l.Report(list.Source.warnf("has a repeated or blank name, or lacks a comma; heddle reads it as %s, and Hadoop does not",
			strings.Join(names, ",")))
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		err := checkName(name)
		if err != nil {
			l.Report(list.Source.errorf("%v", err))
		}
		return err != nil
	})
	return Setting[[]string]{names, list.Source}
}

// locate gives each problem that has no line of its own that of the nearest queues key.
func (l *loader) locate(p *Policy) Problems {
	problems := l.Problems()
	for i := range problems {
		if problem := &problems[i]; problem.File == "" {
			q := p.Nearest(strings.TrimPrefix(problem.Key, Prefix))
			at := q.listed
			if own, ok := l.keys.config.Lookup(Prefix + q.Path + "." + keyQueues); ok && problem.Key == own.Key {
				at = sourceOf(own)
			}
			problem.File, problem.Line = at.File, at.Line
		}
	}
	return problems
}

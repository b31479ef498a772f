package policy

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"heddle/internal/hadoop/conf"
	"heddle/internal/resource"
)

// TestScenarios runs the files of testdata; -rewrite updates their results.
//
//	load [gpu] [quiet]       key = value lines become the policy; quiet hides warnings
//	refresh busy=(PATH,...)  the same, succeeding the current policy
//	shares total=(M,V,G) [partition=P] [busy=(PATH,...)]
//	forecast total=(M,V,G)   check's limits and warnings
//	create / drop            one auto-created queue on each line
//	place                    USER GROUPS NAME QUEUE on each line
//	ask                      QUEUE USER GROUPS PRIORITY on each line: ACLs and priority
//	show                     a queue's inherited settings, for each line
//	edit                     schedulerconf arguments and mapping changes, one on each line
func TestScenarios(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		if strings.Contains(path, "fuzz") {
			return
		}
		s := &scenario{}
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			s.t, s.d = t, d
			s.out.Reset()
			s.run()
			return strings.ReplaceAll(s.out.String(), Prefix, "")
		})
	})
}

type scenario struct {
	t      *testing.T
	d      *datadriven.TestData
	out    strings.Builder
	policy *Policy
}

func (s *scenario) printf(format string, args ...any) { fmt.Fprintf(&s.out, format+"\n", args...) }

func (s *scenario) run() {
	whole := map[string]func(){"load": s.load, "refresh": s.load, "shares": s.shares, "forecast": s.forecast, "edit": s.edit}
	byLine := map[string]func([]string){"create": s.create, "drop": s.drop, "place": s.place, "ask": s.ask, "show": s.show}
	if run := whole[s.d.Cmd]; run != nil {
		run()
		return
	}
	for line := range strings.Lines(s.d.Input) {
		byLine[s.d.Cmd](strings.Fields(line))
	}
}

// document reads key = value lines. Keys of the site start with "yarn.", and "␣" is a space that must stay.
func document(text string) (document, site *conf.Config) {
	document, site = conf.New(), conf.New()
	for i, line := range strings.Split(strings.TrimSpace(text), "\n") {
		key, value, _ := strings.Cut(line, " =")
		p := conf.Property{Key: key, Value: strings.ReplaceAll(strings.TrimSpace(value), "␣", " "), Source: conf.Source{File: "line", Line: i + 1}}
		if strings.HasPrefix(key, "yarn.") && key != keyNameMappings {
			site.Put(p)
			continue
		}
		if key != keyNameMappings {
			p.Key = Prefix + key
		}
		if p.Value == "dominant" {
			p.Value = DominantCalculator
		}
		document.Put(p)
	}
	return document, site
}

var withGPUs = append(resource.Basic(), resource.Type{Name: resource.GPUName})

func (s *scenario) load() {
	written, config := document(s.d.Input)
	site := Site{Config: config}
	if s.d.HasArg("gpu") {
		site.Types = withGPUs
	}
	s.adopt(Load(written, site))
}

func (s *scenario) adopt(p *Policy, problems Problems) bool {
	if p != nil && s.d.Cmd != "load" {
		var more Problems
		p, more = p.Succeed(s.policy, func(path string) bool { return s.busy()[path] > 0 })
		problems = append(problems, more...)
	}
	if s.d.HasArg("quiet") {
		problems = problems.Only(conf.Error)
	}
	if len(problems) > 0 {
		s.printf("%v", problems)
	}
	if p == nil {
		s.printf("refused")
		return false
	}
	s.policy = p
	s.printf("ok")
	return true
}

// busy gives each path of the argument its 1-based place.
func (s *scenario) busy() map[string]int64 {
	var paths []string
	s.d.MaybeScanArgs(s.t, "busy", &paths)
	order := map[string]int64{}
	for i, path := range paths {
		order[path] = int64(i + 1)
	}
	return order
}

func (s *scenario) partition() (name string, total resource.Vector) {
	var amounts []int
	s.d.MaybeScanArgs(s.t, "partition", &name)
	s.d.MaybeScanArgs(s.t, "total", &amounts)
	for r, amount := range amounts {
		total[r] = int64(amount)
	}
	return name, total
}

func (s *scenario) amounts(v resource.Vector) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(v[:len(s.policy.Types)]), "[]"), " ", "/")
}

func (s *scenario) shares() {
	partition, total := s.partition()
	shares := s.policy.Shares(partition, total, func(q *Queue) int64 {
		if rank, busy := s.busy()[q.Path]; busy {
			return rank
		}
		return Unlimited
	})
	for _, q := range s.policy.Queues[1:] {
		share, by := shares[q.Index], ""
		if share.Maximum[resource.Memory] < total[resource.Memory] {
			by = " by " + q.MaximumSource(partition, resource.Memory, shares).Key
		}
		s.printf("%-24s %-16s up to %s%s", q.Path, s.amounts(share.Guaranteed), s.amounts(share.Maximum), by)
	}
}

func (s *scenario) forecast() {
	partition, total := s.partition()
	rows, problems := s.policy.Forecast(map[string]resource.Vector{partition: total})
	for _, row := range rows {
		if row.Queue.Leaf && row.Partition == partition {
			queue, user := s.policy.MaxApplicationsIn(row.Queue, row.AbsCapacity, total.IsZero())
			s.printf("%-14s %s up to %s, masters %s, one user %s, applications %d (%d each)", row.Queue.Path,
				s.amounts(row.Guaranteed), s.amounts(row.Maximum), s.amounts(row.AMLimit), s.amounts(row.UserCeiling), queue.Value, user.Value)
		}
	}
	if len(problems) > 0 && !s.d.HasArg("quiet") {
		s.printf("%v", problems)
	}
}

func (s *scenario) create(paths []string) {
	next, err := s.policy.WithAuto(paths...)
	if err != nil {
		s.printf("%v", err)
		return
	}
	s.policy = next
	s.printf("created %s", strings.Join(paths, " "))
}

func (s *scenario) drop(paths []string) {
	s.policy = s.policy.WithoutAuto(paths...)
	s.printf("left: %v", s.policy.AutoLeaves())
}

func user(name, groups string) User {
	name, proxy, _ := strings.Cut(name, "<")
	return User{name, conf.SplitList(strings.Trim(groups, "-")), proxy}
}

func (s *scenario) place(fields []string) {
	placement, err := s.policy.Place(Submission{user(fields[0], fields[1]), fields[2], fields[3]})
	switch {
	case err != nil:
		s.printf("%s: %v", fields[0], err)
	case placement.Fallback != "":
		s.printf("%s: %s, the fallback of rule %d: %s", fields[0], placement.Queue, placement.Position, placement.Fallback)
	default:
		s.printf("%s: %s rule=%d create=%t", fields[0], placement.Queue, placement.Position, placement.Create)
	}
}

func (s *scenario) ask(fields []string) {
	q, u := s.policy.Queue(fields[0]), user(fields[1], fields[2])
	requested := new(int32)
	if _, err := fmt.Sscan(fields[3], requested); err != nil {
		requested = nil
	}
	priority, err := s.policy.Priority(q, u, requested, fields[4:])
	s.printf("%s in %s: submit=%t administer=%t priority=%d %v", fields[1], q.Path, s.policy.MaySubmit(q, u), s.policy.MayAdminister(q, u), priority, err)
}

func (s *scenario) show(fields []string) {
	q := s.policy.Queue(fields[0])
	l := q.In(strings.Join(fields[1:], ""))
	s.printf("%s\n  stopped=%t labels=%v default=%q ordering=%s largest=%s lifetime=%v/%v preemptible=%t/%t expires=%t",
		strings.Join(fields, " in "), q.Stopped.Value, q.Labels.Value, q.DefaultPartition.Value, q.Ordering.Value, s.amounts(q.MaxAllocation.Value),
		q.DefaultLifetime.Value, q.MaxLifetime.Value, !q.PreemptionDisabled.Value, !q.IntraQueuePreemptionDisabled.Value, q.Expires)
	for _, setting := range []Setting[float64]{l.MinUserLimitPercent, l.UserLimitFactor, l.MaxAMPercent} {
		s.printf("  %s = %v (%s)", setting.Source.Key, setting.Value, setting.Source.Where())
	}
}

func (s *scenario) edit() {
	var c Change
	for line := range strings.SplitSeq(s.d.Input, "\n") {
		if err := c.addArgument(strings.Cut(line, " ")); err != nil {
			s.printf("%v", err)
			return
		}
	}
	before := s.policy.Document()
	if s.adopt(s.policy.Edit(c)) {
		s.printf("%v", Compare(before, s.policy.Document()))
	}
}

func (c *Change) addArgument(flag, argument string, _ bool) (err error) {
	switch op, position, _ := strings.Cut(flag, "@"); flag {
	case "-add":
		c.Add, err = ParseQueueChanges(argument)
	case "-update":
		c.Update, err = ParseQueueChanges(argument)
	case "-remove":
		c.Remove, err = ParseRemovals(argument)
	case "-global":
		c.Global, err = ParseGlobalChanges(argument)
	default:
		rules, with, updates := strings.Cut(argument, " => ")
		m := MappingChange{Op: MappingOp(op), Rules: []string{rules}}
		if updates {
			m.With = []string{with}
		}
		if position != "" {
			_, err = fmt.Sscan(position, &m.Position)
		}
		c.Mappings = append(c.Mappings, m)
	}
	return err
}

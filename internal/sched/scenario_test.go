package sched

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"heddle/internal/hadoop/conf"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/resource"
)

var rewrite = flag.Bool("rewrite", false, "write what happens into the scenario files, to be reviewed as a diff")

// TestScenarios plays the files in testdata. A line that starts with "> " is a
// command, and the indented lines below it are what must follow. Every command
// is followed by a call of Schedule and of Check. A size is memory, vcores and
// GPUs, such as 4Gi,2,1; vcores default to 1.
func TestScenarios(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	if len(files) == 0 {
		t.Fatal("no scenarios")
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txt"), func(t *testing.T) {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			want := strings.Split(strings.ReplaceAll(string(text), "\r", ""), "\n")
			got := play(t, want)
			if *rewrite {
				err = os.WriteFile(file, []byte(strings.Join(got, "\n")), 0o644)
			}
			for i := 0; !*rewrite && err == nil && i < max(len(got), len(want)); i++ {
				if i >= len(got) || i >= len(want) || got[i] != want[i] {
					err = fmt.Errorf("%s:%d differs; from there on it should read:\n%s", file, i+1, strings.Join(got[min(i, len(got)):], "\n"))
				}
			}
			if err != nil {
				t.Fatal(err)
			}
		})
	}
}

// stage is the cluster of one scenario.
type stage struct {
	t     *testing.T
	out   []string
	keys  map[string]string
	s     *Scheduler
	now   time.Time
	apps  map[string]*App
	nodes int
	// words are the command's arguments, and options those of the form name=value.
	words   []string
	options map[string]string
}

var commands = map[string]func(*stage) error{
	"refresh": (*stage).refresh, "nodes": (*stage).addNodes, "node": (*stage).changeNode, "lend": (*stage).lend,
	"submit": (*stage).submit, "ask": (*stage).ask, "running": (*stage).running, "release": (*stage).release,
	"finish": (*stage).finish, "move": (*stage).move, "priority": (*stage).priority, "blacklist": (*stage).blacklist,
	"resize": (*stage).resize, "wait": (*stage).wait, "pause": (*stage).pause, "retry": (*stage).retry,
	"queue": (*stage).showQueue, "app": (*stage).showApp, "explain": (*stage).explain, "waited": (*stage).waited,
	"stranded": (*stage).stranded,
}

func play(t *testing.T, lines []string) []string {
	st := &stage{t: t}
	for _, line := range lines {
		if strings.HasPrefix(line, "  ") {
			continue
		}
		st.out = append(st.out, line)
		if command, ok := strings.CutPrefix(line, "> "); ok {
			st.do(strings.Fields(command))
		}
	}
	return st.out
}

// do runs a command. "cluster" starts afresh, and "set" gives keys of the
// policy, which take effect with the first other command or with "refresh".
func (st *stage) do(fields []string) {
	st.words, st.options = nil, map[string]string{}
	for _, field := range fields[1:] {
		if name, value, ok := strings.Cut(field, "="); ok {
			st.options[name] = value
		} else {
			st.words = append(st.words, field)
		}
	}
	switch fields[0] {
	case "cluster":
		*st = stage{t: st.t, out: st.out, now: epoch, apps: map[string]*App{}, words: st.words, keys: map[string]string{
			"yarn.scheduler.maximum-allocation-mb": "65536", "yarn.scheduler.maximum-allocation-vcores": "64",
		}}
		for _, feature := range st.words {
			st.keys[feature] = "true"
		}
	case "set":
		for key, value := range st.options {
			st.keys[key] = value
		}
	default:
		st.act(commands[fields[0]])
	}
}

func (st *stage) act(command func(*stage) error) {
	if st.s == nil {
		st.s = New(mustLoad(st.t, st.keys, st.keys["gpus"] != ""), Options{Pack: st.keys["pack"] != ""}, st.now)
	}
	if err := command(st); err != nil {
		st.say("refused: %v", err)
	}
	st.schedule("")
}

// say adds a line of output, with the scenario's names for applications.
func (st *stage) say(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	for name, a := range st.apps {
		line = strings.ReplaceAll(line, a.ID.String(), name)
	}
	st.out = append(st.out, "  "+line)
}

func (st *stage) size(text string) (size vector) {
	size[resource.VCores] = 1
	for r, part := range strings.Split(text, ",") {
		var err error
		if size[r], err = st.s.types()[r].ParseAmount(part); err != nil {
			st.t.Fatal(err)
		}
	}
	return size
}

// format leaves out the types that do not count.
func (st *stage) format(v vector) string {
	if st.s.dims == 1 {
		return st.s.types()[resource.Memory].Format(v[resource.Memory])
	}
	return "(" + st.s.types().Format(v) + ")"
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

func (st *stage) app() *App { return st.apps[st.words[0]] }

// schedule tells what is decided, with like containers in one line.
func (st *stage) schedule(when string) {
	d := st.s.Schedule()
	tell := func(verb string, containers []*Container) {
		var lines []string
		counts, nodes := map[string]int{}, map[string][]string{}
		for _, c := range containers {
			line := fmt.Sprintf("%s%s %s %%s%s", when, c.App.ID, verb, st.format(c.Size))
			if c.Master {
				line += " (its master)"
			}
			if counts[line]++; counts[line] == 1 {
				lines = append(lines, line)
			}
			if !slices.Contains(nodes[line], c.Node.Host) {
				nodes[line] = append(nodes[line], c.Node.Host)
			}
		}
		for _, line := range lines {
			slices.Sort(nodes[line])
			where := pick(len(nodes[line]) > 4, plural(len(nodes[line]), "node"), strings.Join(nodes[line], ", "))
			st.say(line+" on %s", pick(counts[line] > 1, fmt.Sprint(counts[line], " x "), ""), where)
		}
	}
	victims := func(preemptions []Preemption) (containers []*Container) {
		for _, p := range preemptions {
			containers = append(containers, p.Victim)
		}
		return containers
	}
	tell("has notice for", victims(d.Noticed))
	tell("loses", victims(d.Preempted))
	if len(d.Preempted) > 0 {
		st.say("%s%s", when, d.Preempted[0].Message)
	}
	tell("gets", d.Granted)
	tell("grows to", d.Grown)
	for _, late := range d.TimedOut {
		st.say("%s%s fails: %s", when, late.App.ID, late.Message)
	}
	for _, path := range d.Expired {
		st.say("%s%s expires", when, path)
	}
	if err := st.s.Check(); err != nil {
		st.t.Fatalf("%s\n%v", strings.Join(st.out, "\n"), err)
	}
}

func (st *stage) refresh() error {
	return st.s.SetPolicy(mustLoad(st.t, st.keys, st.keys["gpus"] != ""))
}

// nodes COUNT SIZE [partition=P] [rack=R] adds nodes n1, n2 and so on.
func (st *stage) addNodes() error {
	for range number(st.words[0]) {
		st.nodes++
		host := fmt.Sprint("n", st.nodes)
		spec := NodeSpec{ID: host, Host: host, Rack: "/" + st.options["rack"], Partition: st.options["partition"], Total: st.size(st.words[1])}
		if _, err := st.s.AddNode(spec); err != nil {
			return err
		}
	}
	return nil
}

// node NODE unusable|usable|gone|partition=P
func (st *stage) changeNode() error {
	n := st.s.Node(st.words[0])
	spec := n.NodeSpec
	if partition, ok := st.options["partition"]; ok {
		spec.Partition = partition
	}
	spec.Unusable = slices.Contains(st.words, "unusable")
	if st.s.UpdateNode(n, spec); slices.Contains(st.words, "gone") {
		st.say("%s lost", plural(len(st.s.RemoveNode(n)), "container"))
	}
	return nil
}

// lend PARTITION makes it non-exclusive.
func (st *stage) lend() error {
	st.s.SetPartition(st.words[0], false)
	return nil
}

// submit APP USER QUEUE [master=SIZE] [priority=N] [partition=P] [recovered] [groups=G,H] [gang=N [timeout=T]] [lifetime=T]
func (st *stage) submit() error {
	spec := AppSpec{
		ID: yarnid.App{ClusterTime: 1, Seq: int32(len(st.apps) + 1)}, User: st.words[1], Queue: st.words[2],
		Priority: int32(number(st.options["priority"])), Partition: st.options["partition"], Recovered: slices.Contains(st.words, "recovered"),
	}
	if size, ok := st.options["master"]; ok {
		spec.Master = []Ask{{Size: st.size(size)}}
	}
	spec.Groups = conf.SplitList(st.options["groups"])
	spec.Gang = number(st.options["gang"])
	spec.GangTimeout, _ = time.ParseDuration(st.options["timeout"])
	a, err := st.s.AddApp(spec)
	if err != nil {
		return err
	}
	st.apps[st.words[0]] = a
	if lifetime, err := time.ParseDuration(st.options["lifetime"]); err == nil {
		st.s.SetDeadline(a, st.now.Add(lifetime))
	}
	pick(spec.Recovered, st.s.ResumeAttempt, st.s.StartAttempt)(a, 1)
	return nil
}

// ask APP COUNT SIZE [priority=N] [partition=P] [host=NODE [only=host|rack]]
func (st *stage) ask() error {
	demand := Ask{Count: number(st.words[1]), Size: st.size(st.words[2]), Priority: int32(number(st.options["priority"]))}
	var rows []Ask
	if n := st.s.Node(st.options["host"]); n != nil {
		host, rack := demand, demand
		host.Place, rack.Place, rack.Strict, demand.Strict = n.Host, n.Rack, st.options["only"] == "host", st.options["only"] != ""
		rows = []Ask{host, rack}
	}
	demand.Partition = st.options["partition"]
	return st.s.SetAsks(st.app(), append(rows, demand))
}

// running APP COUNT SIZE NODE... reports containers on each node, as after a restart.
func (st *stage) running() error {
	a := st.app()
	for _, host := range st.words[3:] {
		for range number(st.words[1]) {
			st.s.Adopt(Container{ID: a.attempt.Container(0, a.lastContainer+1), App: a, Node: st.s.Node(host), Size: st.size(st.words[2])})
		}
	}
	return nil
}

// release APP COUNT [NODE] ends its oldest containers.
func (st *stage) release() error {
	left := number(st.words[1])
	for _, c := range st.app().Containers() {
		if left > 0 && !c.Master && (len(st.words) < 3 || c.Node.Host == st.words[2]) {
			st.s.Release(c)
			left--
		}
	}
	return nil
}

func (st *stage) finish() error {
	st.s.RemoveApp(st.app())
	return nil
}

// retry APP [keep] starts its next attempt.
func (st *stage) retry() error {
	a := st.app()
	st.say("%s released", plural(len(st.s.EndAttempt(a, len(st.words) > 1)), "container"))
	st.s.StartAttempt(a, a.attempt.Seq+1)
	return nil
}

func (st *stage) move() error { return st.s.MoveApp(st.app(), st.words[1]) }

func (st *stage) priority() error {
	st.s.SetPriority(st.app(), int32(number(st.words[1])))
	return nil
}

// blacklist APP [NODE...] [remove=NODE]
func (st *stage) blacklist() error {
	return st.s.Blacklist(st.app(), st.words[1:], strings.Fields(st.options["remove"]))
}

// resize APP SIZE resizes its newest container.
func (st *stage) resize() error {
	c := st.app().newest
	done, err := st.s.Resize(c, st.size(st.words[1]))
	if done {
		st.say("%s shrinks to %s on %s", c.App.ID, st.format(c.Size), c.Node.Host)
	}
	return err
}

func (st *stage) pause() error {
	d, err := time.ParseDuration(st.words[0])
	st.s.PauseUntil(st.now.Add(d))
	return err
}

// wait DURATION lets time pass, and calls Schedule only when NextWake says so.
func (st *stage) wait() error {
	d, err := time.ParseDuration(st.words[0])
	start, end := st.now, st.now.Add(d)
	for next, more := st.s.NextWake(); more && !next.After(end); next, more = st.s.NextWake() {
		st.s.Advance(next)
		st.schedule(fmt.Sprintf("after %s: ", next.Sub(start)))
	}
	st.now = end
	st.s.Advance(end)
	return err
}

// queue PATH [partition=P]
func (st *stage) showQueue() error {
	q := st.s.Queues()[st.s.Policy().Queue(st.words[0]).Index]
	sh := q.Partitions[slices.IndexFunc(q.Partitions, func(sh ShareInfo) bool { return sh.Partition == st.options["partition"] })]
	f := st.format
	st.say("guaranteed %s, maximum %s, allocated %s, reserved %s, pending %s", f(sh.Guaranteed), f(sh.Maximum), f(sh.Allocated), f(sh.Reserved), f(sh.Pending))
	st.say("%.4g%% of its guarantee, %.4g%% of the partition; %d of %d applications active; masters %s of %s",
		sh.UsedPercent, sh.AbsoluteUsedPercent, q.ActiveApps, q.Apps, f(sh.AMUsed), f(sh.AMLimit))
	for _, u := range sh.Users {
		st.say("%s%s: holds %s, limit %s; masters %s of %s", u.Name, pick(u.Active, " (asking)", ""),
			f(u.Allocated.Add(u.Reserved)), f(u.Limit), f(u.AMUsed), f(u.AMLimit))
	}
	if q.Leaf {
		st.say("a new user: limit %s; masters %s", f(sh.NewUser.Limit), f(sh.NewUser.AMLimit))
	}
	return nil
}

func (st *stage) showApp() error {
	for _, sh := range st.s.AppShares(st.app()) {
		st.say("partition %q: allocated %s, reserved %s; %.4g%% of the queue, %.4g%% of the partition",
			sh.Partition, st.format(sh.Allocated), st.format(sh.Reserved), sh.QueuePercent, sh.ClusterPercent)
	}
	st.say("headroom %s", st.format(st.s.Headroom(st.app())))
	return nil
}

func (st *stage) explain() error {
	waits := st.s.Explain(st.app())
	for _, w := range waits {
		st.say("[%s] %s", w.Reason, w.Message)
	}
	if len(waits) == 0 {
		st.say("nothing waits")
	}
	return nil
}

func (st *stage) waited() error {
	for reason, d := range st.s.Waited(st.app()) {
		if d > 0 {
			st.say("%s: %s", Reason(reason), d)
		}
	}
	return nil
}

func (st *stage) stranded() error {
	st.say("%s", st.s.types()[firstScarce].Format(st.s.Partitions()[0].Stranded[firstScarce]))
	return nil
}

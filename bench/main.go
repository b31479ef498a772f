// Bench measures heddle beside Hadoop, in turn, on the same workloads, and prints a
// Markdown table of medians, spreads and ratios. It needs .ci/install-peers, and
// a machine with nothing else to do.
//
//	go run ./bench                  # every row, in about 30 minutes
//	go run ./bench scheduler rpc    # some rows
//	go run ./bench -quick           # small sizes, only to see that it works
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/prometheus/procfs"

	"heddle/e2e/harness"
)

// A row is one piece of work, which gives some lines of the table.
type row struct {
	name, about string
	run         func(*bench) []line
}

var rows = []row{
	{"contended", "the scheduler alone, on a cluster that is asked for three times what it has", contendedRow},
	{"contended-rpc", "the same over RPC", contendedRPCRow},
	{"scheduler", "the scheduler alone, on a busy cluster", schedulerRow},
	{"rpc", "the same over RPC, and the time from ask to grant", rpcRow},
	{"packing", "the part of the GPUs that a production trace comes to hold", packingRow},
	{"scaling", "contended, with ten times the waiting applications, users, shapes or queues", scalingRow},
	{"preemption", "the longest loop step in a full, fragmented cluster", preemptionRow},
	{"start", "start to ready, and idle memory", startRow},
	{"agent", "short containers through one agent", agentRow},
	{"jobs", "short MapReduce jobs, and Spark up to its first task", jobsRow},
	{"restart", "a restart with many applications", restartRow},
	{"failover", "from the leader's death to its successor serving", failoverRow},
	{"takeover", "from winning the election in ZooKeeper to serving", takeoverRow},
	{"ledger", "reports from a ledger of many applications", ledgerRow},
	{"ledger-cost", "the row rpc, with the ledger and without", ledgerCostRow},
	{"hold", "a very large cluster: held for five minutes, read, changed and restarted", holdRow},
}

var withHadoop = flag.Bool("hadoop", true, "measure Hadoop too")

// sides returns the ways to start heddle and, if it is wanted, Hadoop.
func sides(heddle, hadoop starter) []starter {
	if !*withHadoop {
		return []starter{heddle}
	}
	return []starter{heddle, hadoop}
}

type starter = func(*harness.Cluster, ...string) *harness.Process

// bench is what a row runs with.
type bench struct {
	harness.T
	quick bool
}

// size returns the first in a full run, and the second in a quick one.
func size[T any](b *bench, full, quick T) T {
	if b.quick {
		return quick
	}
	return full
}

func (b *bench) must(err error) {
	if err != nil {
		b.Helper()
		b.Fatalf("%v", err)
	}
}

// alone runs one server's turn, and stops all that it started before the next.
func (b *bench) alone(turn func(*bench)) {
	s := &scope{T: b.T}
	defer debug.FreeOSMemory()
	defer s.close()
	turn(&bench{s, b.quick})
}

func main() {
	quick := flag.Bool("quick", false, "use small sizes and short times; the figures then mean nothing")
	profile := flag.String("cpuprofile", "", "write a CPU profile of this program, which holds the scheduler in the rows that run it alone, to `file`")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: go run ./bench [FLAG]... [ROW]...")
		flag.PrintDefaults()
		for _, r := range rows {
			fmt.Fprintf(os.Stderr, "  %-13s %s\n", r.name, r.about)
		}
	}
	flag.Parse()
	debug.SetGCPercent(400) // the generator shares the cores with what it measures
	chosen := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return flag.NArg() > 0 && !slices.Contains(flag.Args(), r.name) })
	if len(chosen) < flag.NArg() {
		flag.Usage()
		os.Exit(2)
	}
	log.SetFlags(log.Ltime)
	fmt.Printf("%s, %d cores, %s/%s. Medians, with the range of the samples.\n\n%s", runtime.Version(), runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, heading)
	if *profile != "" {
		file, err := os.Create(*profile)
		if err = errors.Join(err, pprof.StartCPUProfile(file)); err != nil {
			log.Fatal(err)
		}
	}
	status := 0
	for _, r := range chosen {
		start, stolen := time.Now(), stolenSeconds()
		if !runRow(r, *quick) {
			status = 1
		}
		took := time.Since(start).Seconds()
		log.Printf("%s took %.0f s; %.1f%% of the cores' time was stolen", r.name, took, 100*(stolenSeconds()-stolen)/took/float64(runtime.NumCPU()))
	}
	pprof.StopCPUProfile()
	os.Exit(status)
}

// stolenSeconds is how long the host of a virtual machine has kept its cores waiting.
func stolenSeconds() float64 {
	fs, _ := procfs.NewDefaultFS()
	stat, _ := fs.Stat()
	return stat.CPUTotal.Steal
}

// runRow uses a goroutine for a failure to end, as a test does, so that the other rows go on.
func runRow(r row, quick bool) (ok bool) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		(&bench{&console{}, quick}).alone(func(b *bench) {
			for _, l := range r.run(b) {
				fmt.Println(l)
			}
			ok = true
		})
	}()
	if <-done; !ok {
		fmt.Printf("| %s: FAILED | | | | | |\n", r.about)
	}
	return ok
}

// console is the harness.T of a run from the command line.
type console struct{ failed bool }

func (*console) Helper()                         {}
func (*console) Cleanup(func())                  { panic("use bench.alone") }
func (*console) Logf(format string, args ...any) { log.Printf(format, args...) }
func (c *console) Failed() bool                  { return c.failed }
func (c *console) Fatalf(format string, args ...any) {
	c.failed = true
	log.Printf(format, args...)
	runtime.Goexit()
}

// A scope is a harness.T with clean-ups of its own.
type scope struct {
	harness.T
	cleanups []func()
}

func (s *scope) Cleanup(f func()) { s.cleanups = append(s.cleanups, f) }

func (s *scope) close() {
	for _, f := range slices.Backward(s.cleanups) {
		f()
	}
}

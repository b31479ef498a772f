package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"heddle/internal/auth"
	"heddle/internal/client"
	"heddle/internal/hadoop/conf"
	"heddle/internal/policy"
	"heddle/internal/sim"
	"heddle/internal/site"
	"heddle/internal/usage"
)

func newSimulate(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "simulate WORKLOAD",
		Short: "Replay a workload under a policy, or compare two policies",
		Long: `Replay a workload through the real scheduler on a virtual clock, and report
utilization and waits by queue, user and reason.

WORKLOAD is a workload file, the output of 'heddle trace', a JSON trace of
Hadoop's Scheduler Load Simulator, or - for stdin. A workload file looks like:

  nodes 20x memory=64Gi,vcores=16
  app nightly user=etl queue=etl every=1h times=24
    run 200x memory=4Gi,vcores=1 for=5m..15m
    then 20x memory=8Gi,vcores=2 for=10m

Resource types and allocation limits come from --conf, or else from the files
beside the first policy.`,
		Example: `  heddle simulate day.txt --policy capacity-scheduler.xml
  heddle simulate day.txt --policy today.xml --policy proposed.xml --html report.html`,
		Args: cobra.ExactArgs(1),
	}
	asJSON := jsonFlag(cmd)
	flags := cmd.Flags()
	policies := flags.StringArray("policy", nil, "a capacity-scheduler.xml `file`; give two to compare them (default: that of --conf)")
	page := flags.String("html", "", "also write a page with charts to this `file`")
	until := flags.Duration("until", 0, "stop after this much simulated time, such as 8h (default: when all work has ended)")
	start := flags.String("start", "", "the `date` and time at which the workload begins, for the policy's windows (default: a Monday at midnight)")
	flags.StringArrayVar(&g.Nodes, "nodes", nil, "nodes in place of the workload's, such as '20x memory=64Gi,vcores=16' (repeatable)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case len(*policies) > 2:
			return usagef("give one policy, or two to compare")
		case *until < 0:
			return usagef("--until cannot be negative")
		case len(*policies) == 0 && g.ConfDir == "":
			return usagef("name a policy with --policy, or a folder with --conf")
		case len(*policies) == 0:
			*policies = []string{filepath.Join(g.ConfDir, site.PolicyFile)}
		}
		if input := sameFile(*page, append(args, *policies...)); input != "" {
			return usagef("--html would overwrite the input %s; name another file", input)
		}
		g.ConfDir = cmp.Or(g.ConfDir, filepath.Dir((*policies)[0]))
		runs, err := simulate(cmd, g, args[0], *policies, *until, *start)
		if err == nil && *page != "" {
			err = writeSimulationPage(*page, runs)
		}
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), map[string]any{"runs": runs})
		}
		return showSimulation(cmd.OutOrStdout(), runs)
	}
	return cmd
}

// sameFile returns the one of others that is the file at path, or "".
func sameFile(path string, others []string) string {
	file, _ := os.Stat(path)
	for _, other := range others {
		if info, _ := os.Stat(other); os.SameFile(file, info) {
			return other
		}
	}
	return ""
}

func simulate(cmd *cobra.Command, g *globals, workload string, files []string, until time.Duration, start string) ([]*sim.Report, error) {
	s, err := g.site()
	if err != nil {
		return nil, err
	}
	w, err := readWorkload(cmd, s, workload)
	if err != nil {
		return nil, err
	}
	options, err := simulationOptions(cmd, s, w)
	if err != nil {
		return nil, err
	}
	options.Until = until
	policies := make([]*policy.Policy, len(files))
	for i, file := range files {
		var problems conf.Problems
		if policies[i], problems = policy.LoadFile(file, policy.Site{Config: s.Config, Types: w.Types}); policies[i] == nil {
			return nil, problems.Err()
		}
	}
	runs := make([]*sim.Report, len(files))
	for i, file := range files {
		if start != "" {
			if options.Start, err = usage.ParseTime("--start", start, time.Now().In(policies[i].Zone())); err != nil {
				return nil, usageError{err}
			}
		}
		var finish func()
		options.Progress, finish = simulationProgress(cmd.ErrOrStderr(), file)
		runs[i], err = sim.Run(cmd.Context(), w, policies[i], options)
		if finish(); err != nil {
			return nil, err
		}
		runs[i].Policy = file
	}
	return runs, nil
}

func readWorkload(cmd *cobra.Command, s *site.Site, name string) (*sim.Workload, error) {
	in := cmd.InOrStdin()
	if name != "-" {
		f, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		in = f
	}
	w, err := sim.Read(name, in, s.Types)
	if err != nil {
		return nil, err
	}
	if len(s.Groups) > 0 {
		w.Nodes = s.Groups
	}
	for _, note := range w.Notes {
		cmd.PrintErrf("%s: note: %s\n", name, plain(note))
	}
	return w, nil
}

// simulationOptions takes from the site what a manager would.
func simulationOptions(cmd *cobra.Command, s *site.Site, w *sim.Workload) (sim.Options, error) {
	partitions, problems := s.DeclaredPartitions()
	for _, p := range partitions {
		if !p.Exclusive {
			w.Shared = append(w.Shared, p.Name)
		}
	}
	r := conf.NewReader(s.Config)
	groups := auth.NewGroups(auth.ReadGroupOptions(r))
	options := sim.Options{Groups: func(user string) []string {
		names, _ := groups.Of(cmd.Context(), user) // a user that this machine does not know is in no group
		return names
	}}
	options.Scheduler.Pack = r.Enum("heddle.placement", "spread", "spread", "pack") == "pack"
	return options, problems.Err()
}

// simulationProgress keeps one line up to date on a terminal, once a run has taken a second.
func simulationProgress(w io.Writer, name string) (update func(time.Duration, float64), finish func()) {
	if !isTerminal(w) {
		return nil, func() {}
	}
	const eraseLine = "\r\x1b[K"
	due := time.Now().Add(time.Second)
	return func(now time.Duration, done float64) {
		if time.Now().After(due) {
			fmt.Fprintf(w, "%s%s: %.0f%% of the containers, at %v", eraseLine, name, 100*done, now.Round(time.Second))
			due = time.Now().Add(200 * time.Millisecond)
		}
	}, func() { fmt.Fprint(w, eraseLine) }
}

func showSimulation(w io.Writer, runs []*sim.Report) error {
	for _, r := range runs {
		fmt.Fprintln(w, r.Summary())
	}
	for _, section := range sim.Tables(runs) {
		fmt.Fprintf(w, "\n%s\n", section.Title)
		t := newTable(w)
		for _, row := range append([][]string{section.Headings}, section.Rows...) {
			cells := make([]any, len(row))
			for i, cell := range row {
				cells[i] = cell
			}
			t.row(cells...)
		}
		if err := t.flush(); err != nil {
			return err
		}
	}
	return nil
}

func writeSimulationPage(path string, runs []*sim.Report) error {
	var page bytes.Buffer
	if err := sim.WritePage(&page, runs); err != nil {
		return err
	}
	return os.WriteFile(path, page.Bytes(), 0o644)
}

func newTrace(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:     "trace",
		Short:   "Print the cluster's recent work, for 'heddle simulate' to replay",
		Example: "  heddle trace > trace.json",
		Args:    cobra.NoArgs,
		RunE: g.connected(func(cmd *cobra.Command, c *client.Client, _ []string) error {
			trace, err := c.Trace(cmd.Context())
			if err == nil {
				_, err = cmd.OutOrStdout().Write(trace)
			}
			return err
		}),
	}
}

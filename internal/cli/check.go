package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"heddle/internal/hadoop/conf"
	"heddle/internal/policy"
	"heddle/internal/resource"
	"heddle/internal/site"
)

func newCheck(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check FILE",
		Short: "Find every problem in a policy, and show what each queue would get",
		Long: `Check a capacity-scheduler.xml as start-up and refresh do, without a cluster.

Resource types and allocation limits come from --conf, or else from the files
beside FILE. With --nodes, the result is in amounts; without, in shares.
The exit status is 1 if the policy has an error.`,
		Example: `  heddle check capacity-scheduler.xml
  heddle check capacity-scheduler.xml --nodes '10x memory=128Gi,vcores=32' \
      --nodes '4x memory=256Gi,vcores=32,yarn.io/gpu=8,partition=gpu'`,
		Args: cobra.ExactArgs(1),
	}
	asJSON := jsonFlag(cmd)
	nodesFlag(cmd, g)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		result, err := checkPolicy(g.Options, args[0])
		if err != nil {
			return err
		}
		if *asJSON {
			err = printJSON(cmd.OutOrStdout(), result.json())
		} else {
			err = result.print(cmd.OutOrStdout(), cmd.ErrOrStderr())
		}
		if err == nil && result.problems.HasErrors() {
			return exitStatus(1)
		}
		return err
	}
	return cmd
}

func nodesFlag(cmd *cobra.Command, g *globals) {
	cmd.Flags().StringArrayVar(&g.Nodes, "nodes", nil, "the cluster's `nodes`, such as '4x memory=256Gi,vcores=32,partition=gpu' (repeatable)")
}

// siteBeside loads the configuration folder, or else the folder that holds file.
func siteBeside(options site.Options, file string) (*site.Site, error) {
	if _, err := os.Stat(filepath.Dir(file)); err == nil {
		options.ConfDir = cmp.Or(options.ConfDir, filepath.Dir(file))
	}
	return site.Load(options)
}

func partitionTotals(s *site.Site) map[string]resource.Vector {
	totals := map[string]resource.Vector{}
	for _, group := range s.Groups {
		totals[group.Partition] = totals[group.Partition].Add(group.Size.Times(int64(group.Count)))
	}
	return totals
}

// checkResult is all that check finds. It has no rows if there is an error.
type checkResult struct {
	problems conf.Problems
	types    resource.Types
	dominant bool
	totals   map[string]resource.Vector
	rows     []policy.Forecast
}

func checkPolicy(options site.Options, file string) (*checkResult, error) {
	if info, err := os.Stat(file); err == nil && info.IsDir() {
		file = filepath.Join(file, site.PolicyFile)
	}
	s, err := siteBeside(options, file)
	if problems, ok := errors.AsType[conf.Problems](err); ok {
		return &checkResult{problems: problems}, nil
	} else if err != nil {
		return nil, err
	}
	result := &checkResult{types: s.Types, totals: partitionTotals(s)}
	p, problems := policy.LoadFile(file, s.PolicySite())
	if p != nil {
		result.dominant = p.Dominant.Value
		result.rows, result.problems = p.Forecast(result.totals)
	}
	result.problems = append(result.problems, problems...).Sorted()
	return result, nil
}

type checkJSON struct {
	Problems conf.Problems    `json:"problems"`
	Queues   []checkQueueJSON `json:"queues"`
}

type checkQueueJSON struct {
	Path        string           `json:"path"`
	Partition   string           `json:"partition"`
	Guaranteed  map[string]int64 `json:"guaranteed"`
	Maximum     map[string]int64 `json:"maximum"`
	AMLimit     map[string]int64 `json:"amLimit,omitempty"`
	UserCeiling map[string]int64 `json:"userCeiling,omitempty"`
}

func (c *checkResult) json() checkJSON {
	// Large trees repeat few vectors, and the maps are only read.
	known := map[resource.Vector]map[string]int64{}
	named := func(v resource.Vector) map[string]int64 {
		if known[v] == nil {
			known[v] = c.types.Map(v)
		}
		return known[v]
	}
	out := checkJSON{append(conf.Problems{}, c.problems...), make([]checkQueueJSON, len(c.rows))}
	for i, row := range c.rows {
		out.Queues[i] = checkQueueJSON{Path: row.Queue.Path, Partition: row.Partition, Guaranteed: named(row.Guaranteed), Maximum: named(row.Maximum)}
		if row.Queue.Leaf {
			out.Queues[i].AMLimit, out.Queues[i].UserCeiling = named(row.AMLimit), named(row.UserCeiling)
		}
	}
	return out
}

func (c *checkResult) print(stdout, stderr io.Writer) error {
	var messages, trees strings.Builder
	for _, problem := range c.problems {
		fmt.Fprintln(&messages, plain(problem.String()))
	}
	errs := len(c.problems.Only(conf.Error))
	fmt.Fprintf(&messages, "%s, %s\n", count(errs, "error"), count(len(c.problems)-errs, "warning"))
	for rows := c.rows; len(rows) > 0; {
		n := 1
		for n < len(rows) && rows[n].Partition == rows[0].Partition {
			n++
		}
		if err := c.printPartition(&trees, rows[:n]); err != nil {
			return err
		}
		rows = rows[n:]
	}
	fmt.Fprint(stderr, messages.String())
	_, err := io.WriteString(stdout, trees.String())
	return err
}

func (c *checkResult) printPartition(w io.Writer, rows []policy.Forecast) error {
	partition := rows[0].Partition
	total, title := c.totals[partition], "Default partition"
	if partition != "" {
		title = "Partition " + plain(partition)
	}
	var t table
	if total.IsZero() {
		fmt.Fprintf(w, "\n%s, in shares (give --nodes for amounts)\n", title)
		t = newTable(w, "QUEUE", "CAPACITY", "MAXIMUM-CAPACITY", "GUARANTEED", "MAXIMUM")
	} else {
		fmt.Fprintf(w, "\n%s: %s\n", title, c.types.Format(total))
		t = newTable(w, "QUEUE", "CAPACITY", "GUARANTEED", "MAXIMUM", "AM LIMIT", "ONE USER")
	}
	for _, row := range rows {
		if limits := row.Queue.In(partition); limits.Configured {
			t.row(append([]any{treeName(row.Queue), limits.Capacity.Value.Text}, c.cells(row)...)...)
		}
	}
	return t.flush()
}

func treeName(q *policy.Queue) string {
	name := strings.Repeat("  ", strings.Count(q.Path, ".")) + q.Name
	if q.Auto != policy.NoCreation {
		name += " (each created)"
	}
	if q.Stopped.Value {
		name += " (stopped)"
	}
	return name
}

func (c *checkResult) cells(row policy.Forecast) []any {
	if c.totals[row.Partition].IsZero() {
		cells := []any{row.Queue.In(row.Partition).Maximum.Value.Text, "", ""}
		if !row.Queue.DependsOnSize(row.Partition) {
			cells[1], cells[2] = fmt.Sprintf("%.4g%%", row.AbsCapacity*100), fmt.Sprintf("%.4g%%", row.AbsMaxCapacity*100)
		}
		return cells
	}
	cells := []any{c.counted(row.Guaranteed), c.counted(row.Maximum), "", ""}
	if row.Queue.Leaf {
		cells[2], cells[3] = c.counted(row.AMLimit), c.counted(row.UserCeiling)
	}
	return cells
}

// counted writes the resources that the policy's calculator enforces.
func (c *checkResult) counted(v resource.Vector) string {
	if !c.dominant {
		return c.types[resource.Memory].Format(v[resource.Memory])
	}
	return c.types.Format(v)
}

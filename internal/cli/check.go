package cli

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"heddle/internal/hadoop/conf"
	"heddle/internal/policy"
	"heddle/internal/resource"
	"heddle/internal/site"
)

func newCheck(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [FILE]",
		Short: "Find every problem in a policy or in a whole configuration folder",
		Long: `Check a capacity-scheduler.xml as start-up and refresh do, without a cluster.

Resource types and allocation limits come from --conf, or else from the files
beside FILE. With --nodes, the result is in amounts; without, in shares.
The exit status is 1 if the policy has an error.

Without FILE, judge the whole of --conf for a manager and an agent on this
machine: what would stop each, what is lost or read differently, and what has no
effect, worst first. The exit status is 1 if either would stop.

With --against, read a live ResourceManager and its ZooKeeper, and list each limit
that would change and each running application that could not carry over. The exit
status is 1 if one could not, or if heddle would stay out of the election or
stand in another.`,
		Example: `  heddle check --conf /etc/hadoop/conf
  heddle check --conf /etc/heddle --against http://rm1.example.com:8088
  heddle check capacity-scheduler.xml
  heddle check capacity-scheduler.xml --nodes '10x memory=128Gi,vcores=32' \
      --nodes '4x memory=256Gi,vcores=32,yarn.io/gpu=8,partition=gpu'`,
		Args: cobra.MaximumNArgs(1),
	}
	asJSON := jsonFlag(cmd)
	nodesFlag(cmd, g)
	var folder siteCheck
	folder.flags(cmd, g)
	against := cmd.Flags().String("against", "", "without FILE, rehearse taking over from the ResourceManager at this `URL`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case *against != "" && (len(args) > 0 || g.ConfDir == ""):
			return usagef("--against takes the manager's folder with --conf, and no FILE")
		case *against != "":
			return checkAgainst(cmd, g, *against, *asJSON)
		case len(args) == 0:
			return folder.run(cmd, g.Options, *asJSON)
		}
		result, err := checkPolicy(g.Options, args[0])
		if err != nil {
			return err
		}
		if *asJSON {
			err = result.printJSON(cmd.OutOrStdout())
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
	// counted writes the resources that the policy's calculator enforces.
	counted func(resource.Vector) string
	totals  map[string]resource.Vector
	rows    []policy.Forecast
	// windows has the rows under each set of windows.
	windows []windowRows
}

type windowRows struct {
	names []string
	rows  []policy.Forecast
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
	p, problems := policy.LoadFile(file, policy.Site{Config: s.Config, Types: s.Types})
	if p != nil {
		result.counted = memoized(func(v resource.Vector) string {
			if p.Dominant.Value {
				return s.Types.Format(v)
			}
			return s.Types[resource.Memory].Format(v[resource.Memory])
		})
		result.rows, result.problems = p.Forecast(result.totals)
		for _, variant := range p.Variants() {
			rows, _ := variant.Forecast(result.totals)
			result.windows = append(result.windows, windowRows{variant.Windows(), rows})
		}
	}
	result.problems = append(result.problems, problems...).Sorted()
	return result, nil
}

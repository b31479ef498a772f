package cli

import (
	"io"
	"os"

	"github.com/spf13/cobra"

	"heddle/internal/hadoop/conf"
	"heddle/internal/policy/fair"
)

func newConvert(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "convert FILE",
		Short: "Turn a fair-scheduler.xml into a capacity-scheduler.xml",
		Long: `Convert the Fair Scheduler's allocation file. The policy goes to stdout, and
whatever is inexact to stderr, with its line.

Resource types and the yarn.scheduler.fair keys come from --conf, or else from
the files beside FILE. With --nodes, a queue that has both a minimum and a
weight is guaranteed whichever is larger on those nodes.`,
		Example: `  heddle convert fair-scheduler.xml --nodes '40x memory=128Gi,vcores=32' > capacity-scheduler.xml`,
		Args:    cobra.ExactArgs(1),
	}
	nodesFlag(cmd, g)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		file, err := os.Open(args[0])
		if err != nil {
			return err
		}
		defer file.Close()
		data, err := io.ReadAll(io.LimitReader(file, conf.MaxBytes+1))
		if err != nil {
			return err
		}
		s, err := siteBeside(g.Options, args[0])
		if err != nil {
			return err
		}
		document, problems := fair.Convert(args[0], data, fair.Options{Site: s.PolicySite(), Total: partitionTotals(s)[""]})
		for _, problem := range problems {
			cmd.PrintErrln(plain(problem.String()))
		}
		if document == nil {
			return exitStatus(1)
		}
		_, err = cmd.OutOrStdout().Write(document.XML())
		return err
	}
	return cmd
}

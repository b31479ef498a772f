package cli

import (
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"heddle/internal/client"
	"heddle/internal/usage"
)

func newUsage(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Report who used what, and who waited",
		Long: `Report use and waiting from the ledger, in whole hours, up to this moment.

GUARANTEED follows the use of the same resource. PREEMPTED is the part of the
memory-hours that was lost. MEMORY-USED and CPU-USED are the peak memory and the
processor time of ended containers, as parts of what they were allocated.
--json and --csv give every figure, in Hadoop's units times seconds.`,
		Example: `  heddle usage
  heddle usage --since 2026-11-01 --until 2026-12-01 --by queue,user --csv`,
		Args: cobra.NoArgs,
	}
	flags := cmd.Flags()
	texts := map[string]*string{
		"since": flags.String("since", "", "the first `time`, such as 2026-11-01 or 30d (default: the start of this month)"),
		"until": flags.String("until", "", "the `time` before which to stop (default: now)"),
		"zone":  flags.String("zone", "UTC", "the time `zone` of dates, days and months, such as Europe/Berlin"),
		"queue": flags.String("queue", "", "only this `queue`, and those below it"),
		"user":  flags.String("user", "", "only this `user`"),
	}
	by := flags.StringSlice("by", []string{usage.ByQueue}, "the `groupings`: "+strings.Join(usage.Groupings, ", "))
	asJSON, asCSV := jsonFlag(cmd), flags.Bool("csv", false, "print CSV")
	cmd.MarkFlagsMutuallyExclusive("json", "csv")
	cmd.RunE = g.connected(func(cmd *cobra.Command, c *client.Client, _ []string) error {
		parameters := url.Values{"by": *by}
		for name, text := range texts {
			parameters.Set(name, *text)
		}
		if _, err := usage.ParseQuery(parameters, time.Now()); err != nil {
			return usagef("--%w", err)
		}
		report, err := c.Usage(cmd.Context(), parameters)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd.OutOrStdout(), report)
		case *asCSV:
			for _, note := range report.Notes() {
				cmd.PrintErrln(plain(note))
			}
			return report.WriteCSV(cmd.OutOrStdout())
		}
		return showUsage(cmd.OutOrStdout(), report)
	})
	return cmd
}

func showUsage(w io.Writer, report *usage.Report) error {
	headings, rows := report.Table()
	t := newTable(w)
	for i, texts := range append([][]string{headings}, rows...) {
		cells := make([]any, len(texts))
		for j, text := range texts {
			if cells[j] = text; i == 0 {
				cells[j] = strings.ToUpper(text)
			}
		}
		t.row(cells...)
	}
	err := t.flush()
	fmt.Fprintf(w, "\nFrom %s to %s.\n", report.Since.Format(time.RFC3339), report.Until.Format(time.RFC3339))
	for _, note := range report.Notes() {
		fmt.Fprintln(w, plain(note))
	}
	return err
}

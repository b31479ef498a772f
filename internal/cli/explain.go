package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"heddle/internal/client"
	"heddle/internal/manager/view"
)

func newExplain(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain APP",
		Short: "Say why an application waits",
		Long: `Say why an application waits: the limit that binds, its numbers, the key that
sets it, who holds the resource, and what change would let it run. For any
application, also say how long it has waited for each reason.`,
		Args:              appArgs(1),
		ValidArgsFunction: g.completeApps,
	}
	return reporting(g, cmd, func(ctx context.Context, c *client.Client, args []string) (view.Explanation, error) {
		return c.Explain(ctx, appID(args[0]))
	}, showExplanation)
}

func showExplanation(w io.Writer, e view.Explanation) error {
	fmt.Fprintf(w, "%s is %s.\n", e.App, e.State)
	if len(e.Waits) == 0 {
		fmt.Fprintln(w, paragraph(e.Summary))
	}
	for _, wait := range e.Waits {
		if err := showWait(w, wait); err != nil {
			return err
		}
	}
	if len(e.Preemptions) > 0 {
		fmt.Fprintln(w, "\nPreemptions:")
	}
	for _, p := range e.Preemptions {
		fmt.Fprintf(w, "  %s  %s on %s: %s\n", p.Time.Local().Format(time.DateTime), p.Victim, plain(p.Node), plain(p.Message))
	}
	// Every application passes through some waits in an instant.
	e.Waited = slices.DeleteFunc(e.Waited, func(w view.Waited) bool { return w.Seconds < 0.05 })
	if len(e.Waited) > 0 {
		fmt.Fprintln(w, "\nTime spent waiting:")
	}
	t := newTable(w)
	for _, waited := range e.Waited {
		t.row("  "+waited.Reason, brief(time.Duration(waited.Seconds*float64(time.Second))))
	}
	return t.flush()
}

func showWait(w io.Writer, wait view.Wait) error {
	fmt.Fprintf(w, "\n%s\n", paragraph(wait.Message))
	t := newTable(w)
	fact := func(known bool, name, format string, args ...any) {
		if known {
			t.row("  "+name, fmt.Sprintf(format, args...))
		}
	}
	var holders []string
	for _, h := range wait.Holders {
		holders = append(holders, fmt.Sprintf("%s (%s)", h.Name, h.Used))
	}
	fact(true, "Reason", "%s", wait.Reason)
	fact(!wait.Since.IsZero(), "For", "%s", brief(time.Since(wait.Since)))
	fact(wait.Containers > 0, "Wants", "%s of %s", count(wait.Containers, "container"), wait.Size)
	fact(wait.Queue != "", "Queue", "%s, partition %s", wait.Queue, view.PartitionName(wait.Partition))
	fact(wait.Used.Types != nil, "Used", "%s", wait.Used)
	fact(wait.Limit.Types != nil, "Limit", "%s", wait.Limit)
	fact(wait.Setting.Key != "", "Set by", "%s = %s (%s)", wait.Setting.Key, wait.Setting.Value, setAt(wait.Setting))
	fact(holders != nil, "Held by", "%s", strings.Join(holders, "; "))
	return t.flush()
}

package cli

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"heddle/internal/client"
	"heddle/internal/hadoop/conf"
	"heddle/internal/manager/view"
	"heddle/internal/policy"
)

func newPlan(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan FILE",
		Short: "Preview what a policy would do to the live cluster",
		Long: `Preview what replacing the live policy with FILE would do: the keys that change,
each queue's limits before and after, the queues that would be over their new
maximum, and the waiting applications that would start. Nothing is changed.`,
		Args: cobra.ExactArgs(1),
	}
	e := &edit{asJSON: jsonFlag(cmd), options: client.ChangeOptions{DryRun: true}}
	cmd.RunE = g.connected(e.fromFlag(cmd).replace)
	return cmd
}

func newApply(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply FILE",
		Short: "Replace the live policy",
		Long: `Replace the live policy with FILE, whole or not at all, as a new version.

Give --if-version the version that 'heddle plan' printed, and the change is
refused if somebody else has made one since.

Give --from-version the version that FILE was exported from, and what others have
changed since is kept. A key that both changed is refused, with its author.`,
		Example: "  heddle plan capacity-scheduler.xml\n  heddle apply capacity-scheduler.xml --if-version 7 -m 'more room for ETL'",
		Args:    cobra.ExactArgs(1),
	}
	cmd.RunE = g.connected(editFlags(cmd).fromFlag(cmd).replace)
	return cmd
}

// edit holds the flags of every command that changes the policy.
type edit struct {
	options client.ChangeOptions
	asJSON  *bool
}

func editFlags(cmd *cobra.Command) *edit {
	e := &edit{asJSON: jsonFlag(cmd)}
	flags := cmd.Flags()
	flags.BoolVar(&e.options.DryRun, "dry-run", false, "show what would happen, and change nothing")
	flags.Int64Var(&e.options.Base, "if-version", 0, "refuse unless the live policy is at this `version`")
	flags.StringVarP(&e.options.Comment, "message", "m", "", "`text` to keep in the history")
	return e
}

func (e *edit) fromFlag(cmd *cobra.Command) *edit {
	cmd.Flags().Int64Var(&e.options.From, "from-version", 0, "keep what others have changed since this `version`, which FILE was exported from")
	return e
}

func (e *edit) replace(cmd *cobra.Command, c *client.Client, args []string) error {
	document, problems := policy.ReadFile(args[0], c.Site().PolicySite())
	if err := problems.Err(); err != nil {
		return err
	}
	printProblems(cmd, problems)
	if referring := slices.DeleteFunc(slices.Collect(document.All()), func(p conf.Property) bool { return p.Written == "" }); len(referring) > 0 {
		cmd.PrintErrf("%s: note: the policy holds the present value of each ${...}, not the reference (%s in all)\n", referring[0].Source, count(len(referring), "key"))
	}
	plan, err := c.ReplacePolicy(cmd.Context(), args[0], document, e.options)
	return e.show(cmd, plan, err)
}

func printProblems(cmd *cobra.Command, problems conf.Problems) {
	for _, problem := range problems {
		cmd.PrintErrln(problem)
	}
}

// show reports the outcome of a change.
func (e *edit) show(cmd *cobra.Command, plan view.Plan, err error) error {
	if refusal, ok := errors.AsType[*client.Refusal](err); ok && refusal.Status < http.StatusInternalServerError {
		return fmt.Errorf("the change is refused, and the policy stays as it was:\n%w", err)
	}
	if err != nil {
		return err
	}
	w := cmd.OutOrStdout()
	if *e.asJSON {
		return printJSON(w, plan)
	}
	e.showWarnings(cmd, plan)
	switch {
	case len(plan.Changes) == 0:
		_, err = fmt.Fprintf(w, "Nothing to change: version %d already says the same.\n", plan.Base)
	case e.options.DryRun:
		err = showPreview(w, plan)
	default:
		showChanges(w, plan.Changes)
		_, err = fmt.Fprintf(w, "Applied as version %d. To undo it: heddle rollback %d\n", plan.Version, plan.Base)
	}
	return err
}

// showWarnings ends with those that the change brings, so that the rest cannot push them out of view.
func (e *edit) showWarnings(cmd *cobra.Command, plan view.Plan) {
	const most = 10
	fresh, standing := plan.Warnings[:plan.NewWarnings], plan.Warnings[plan.NewWarnings:]
	if len(standing) > most && !e.options.DryRun {
		standing = append(standing[:most:most], fmt.Sprintf("and %d more that the policy had already; heddle plan lists them", len(standing)-most))
	}
	for _, warning := range slices.Concat(standing, fresh) {
		cmd.PrintErrln(paragraph(warning))
	}
}

func showPreview(w io.Writer, plan view.Plan) error {
	fmt.Fprintf(w, "Against version %d, %s would change:\n", plan.Base, count(len(plan.Changes), "key"))
	showChanges(w, plan.Changes)
	if err := showQueueChanges(w, plan.Queues); err != nil {
		return err
	}
	for _, later := range plan.Later {
		fmt.Fprintf(w, "\nFrom %s, in %s:\n", later.At.Format("Monday 15:04 -07:00"), windowNames(later.Windows))
		if err := showQueueChanges(w, later.Queues); err != nil {
			return err
		}
	}
	if len(plan.Starts) > 0 {
		fmt.Fprintln(w, "\nWaiting applications that would get containers:")
		t := newTable(w, "ID", "NAME", "USER", "QUEUE", "CONTAINERS", "RESOURCES")
		for _, s := range plan.Starts {
			t.row(s.App, shorten(s.Name, 32), s.User, s.Queue, s.Containers, s.Resources)
		}
		if err := t.flush(); err != nil {
			return err
		}
	}
	_, err := fmt.Fprintf(w, "\nNothing was changed. To apply exactly this, pass --if-version %d.\n", plan.Base)
	return err
}

func windowNames(names []string) string {
	if len(names) == 0 {
		return "no window"
	}
	return "window " + plain(strings.Join(names, " and "))
}

func showChanges(w io.Writer, changes []view.KeyChange) {
	for _, c := range changes {
		fmt.Fprintf(w, "  %s\n", strings.ReplaceAll(paragraph(c.Text), "\n", "\n  "))
	}
}

func showQueueChanges(w io.Writer, queues []view.QueueChange) error {
	if len(queues) == 0 {
		_, err := fmt.Fprintln(w, "\nNo queue's guarantee, maximum or AM limit would change.")
		return err
	}
	fmt.Fprintln(w)
	t := newTable(w, "QUEUE", "PARTITION", "RESOURCE", "GUARANTEED", "MAXIMUM", "AM LIMIT", "USED", "NOTE")
	for _, q := range queues {
		queueChangeRows(t, q)
	}
	return t.flush()
}

func queueChangeRows(t table, q view.QueueChange) {
	before, after, note := q.Before, q.After, blank
	switch {
	case before == nil:
		before, note = after, "new"
	case after == nil:
		after, note = before, "removed"
	case q.OverMaximum:
		note = "over its new maximum"
	}
	path, partition := q.Path, view.PartitionName(q.Partition)
	for _, resourceType := range after.Maximum.Types {
		change := func(old, next view.Resources) string {
			if from, to := amount(old, resourceType), amount(next, resourceType); from != to {
				return from + " -> " + to
			}
			return amount(next, resourceType)
		}
		t.row(path, partition, resourceLabel(resourceType), change(before.Guaranteed, after.Guaranteed),
			change(before.Maximum, after.Maximum), change(before.AMLimit, after.AMLimit), amount(q.Used, resourceType), note)
		path, partition, note = blank, blank, blank
	}
}

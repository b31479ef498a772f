package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"heddle/internal/client"
	"heddle/internal/policy"
)

func newMappings(g *globals) *cobra.Command {
	listing := func(cmd *cobra.Command) *cobra.Command {
		return reporting(g, cmd, func(ctx context.Context, c *client.Client, _ []string) ([]policy.Rule, error) {
			return c.Mappings(ctx)
		}, showMappings)
	}
	cmd := listing(&cobra.Command{
		Use:   "mappings",
		Short: "List, change and test placement rules, one at a time",
		Long: `List, change and test the rules that place applications in queues. An edit
touches only the rules that it names, so edits made at the same time all survive.

A RULE is u:USER:QUEUE, g:GROUP:QUEUE, APPLICATION-NAME:QUEUE, or one JSON rule.`,
		Example: `  heddle mappings add u:alice:root.a --position 1
  heddle mappings update u:alice:root.a u:alice:root.b
  heddle mappings test --user alice`,
		Args: cobra.NoArgs,
	})
	cmd.AddCommand(listing(&cobra.Command{Use: "list", Short: "List the rules, in the order in which they are tried", Args: cobra.NoArgs}),
		newMappingsAdd(g), newMappingsRemove(g), newMappingsUpdate(g), newMappingsTest(g))
	return cmd
}

func showMappings(w io.Writer, rules []policy.Rule) error {
	t := newTable(w, "POSITION", "FORMAT", "RULE")
	for i, rule := range rules {
		t.row(i+1, rule.Format, rule.Text)
	}
	return t.flush()
}

// editingMappings makes cmd send the change that its arguments describe.
func editingMappings(g *globals, cmd *cobra.Command, change func(args []string) policy.MappingChange) *cobra.Command {
	e := editFlags(cmd)
	cmd.RunE = g.connected(func(cmd *cobra.Command, c *client.Client, args []string) error {
		return e.edit(cmd, c, policy.Change{Mappings: []policy.MappingChange{change(args)}})
	})
	return cmd
}

func newMappingsAdd(g *globals) *cobra.Command {
	cmd := &cobra.Command{Use: "add RULE...", Short: "Add rules", Args: cobra.MinimumNArgs(1)}
	position := cmd.Flags().Int("position", 0, "`place` in the list for the first of them, from 1 (default: the end)")
	return editingMappings(g, cmd, func(rules []string) policy.MappingChange {
		return policy.MappingChange{Op: "add", Rules: rules, Position: *position}
	})
}

func newMappingsRemove(g *globals) *cobra.Command {
	cmd := &cobra.Command{Use: "remove RULE...", Short: "Remove rules", Args: cobra.MinimumNArgs(1)}
	return editingMappings(g, cmd, func(rules []string) policy.MappingChange {
		return policy.MappingChange{Op: "remove", Rules: rules}
	})
}

func newMappingsUpdate(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "update OLD NEW",
		Short: "Replace a rule where it stands",
		Long:  "Replace a rule where it stands. OLD and NEW may be comma-separated lists of the same length.",
		Args:  cobra.ExactArgs(2),
	}
	return editingMappings(g, cmd, func(args []string) policy.MappingChange {
		return policy.MappingChange{Op: "update", Rules: args[:1], With: args[1:]}
	})
}

func newMappingsTest(g *globals) *cobra.Command {
	cmd := &cobra.Command{Use: "test --user USER", Short: "Show which rule places an application, and where"}
	user := cmd.Flags().String("user", "", "`user` who submits")
	name := cmd.Flags().String("name", "", "`name` of the application")
	queue := cmd.Flags().String("queue", "", "`queue` that it asks for")
	cmd.Args = cobra.MatchAll(cobra.NoArgs, func(*cobra.Command, []string) error {
		if *user == "" {
			return errors.New("say whose application with --user")
		}
		return nil
	})
	return reporting(g, cmd, func(ctx context.Context, c *client.Client, _ []string) (policy.Placement, error) {
		return c.Place(ctx, *user, *name, *queue)
	}, showPlacement)
}

func showPlacement(w io.Writer, p policy.Placement) error {
	t := newTable(w)
	if p.Create {
		p.Queue += " (would be created)"
	}
	t.row("Queue", p.Queue)
	if p.Rule != nil {
		t.row("Rule", fmt.Sprintf("%s (position %d)", p.Rule.Text, p.Position))
	} else {
		t.row("Rule", "none applies, so it goes where it asked")
	}
	if p.Fallback != "" {
		t.row("Fallback", p.Fallback)
	}
	return t.flush()
}

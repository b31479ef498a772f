package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"heddle/internal/client"
	"heddle/internal/policy"
)

// hadoopFlags maps each of Hadoop's spellings, in lower case, to the flag.
var hadoopFlags = map[string]string{
	"add": "add", "addqueues": "add", "update": "update", "updatequeues": "update",
	"remove": "remove", "removequeues": "remove", "global": "global", "globalupdates": "global",
	"getconf": "getconf", "format": "format", "formatconfig": "format", "dry-run": "dry-run", "help": "help",
}

// withHadoopFlags respells the flags of schedulerconf, which have one dash.
func withHadoopFlags(root *cobra.Command, args []string) []string {
	if cmd, _, err := root.Find(args); err != nil || cmd.Name() != "schedulerconf" {
		return args
	}
	args = slices.Clone(args)
	for i, arg := range args {
		if flag, ok := hadoopFlags[strings.ToLower(strings.TrimLeft(arg, "-"))]; ok && arg[0] == '-' {
			args[i] = "--" + flag
		}
	}
	return args
}

type schedulerConfFlags struct {
	add, update, remove, global []string
	addMappings, removeMappings []string
	getConf, format             bool
}

func newSchedulerConf(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "schedulerconf",
		Short: "Add, update and remove queues, with the flags of `yarn schedulerconf`",
		Long: `Change the live policy with the flags of 'yarn schedulerconf', in one step that
is applied whole or not at all. Flags may have one dash, as in Hadoop, or two.

Values may hold commas, colons and equals signs as they are. Write \, only where
heddle says that a comma could be read in two ways. An empty value removes a key.`,
		Example: `  heddle schedulerconf -add root.etl:capacity=20 -update root.default:capacity=80
  heddle schedulerconf -update "root.etl:acl_administer_queue=ann,bo ops,dba" --dry-run
  heddle schedulerconf -update "root.etl:maximum-capacity=[memory=40960,vcores=16]"
  heddle schedulerconf -global yarn.scheduler.capacity.queue-mappings=u:ann:etl,g:dba:etl`,
		Args: cobra.NoArgs,
	}
	f, e := &schedulerConfFlags{}, editFlags(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&f.add, "add", nil, "add queues: `PATH:KEY=VALUE,...;PATH:...`")
	flags.StringArrayVar(&f.update, "update", nil, "set keys of queues: `PATH:KEY=VALUE,...;PATH:...`")
	flags.StringArrayVar(&f.remove, "remove", nil, "remove queues: `PATH;PATH`")
	flags.StringArrayVar(&f.global, "global", nil, "set keys by their full names: `KEY=VALUE,...`")
	flags.StringArrayVar(&f.addMappings, "add-mapping", nil, "add a placement `rule` in the same step")
	flags.StringArrayVar(&f.removeMappings, "remove-mapping", nil, "remove a placement `rule` in the same step")
	flags.BoolVar(&f.getConf, "getconf", false, "print the live policy")
	flags.BoolVar(&f.format, "format", false, "drop every edit, and go back to the manager's capacity-scheduler.xml")
	changes := []string{"add", "update", "remove", "global", "add-mapping", "remove-mapping"}
	cmd.MarkFlagsOneRequired(append(changes, "getconf", "format")...)
	for _, other := range append(changes, "dry-run", "if-version") {
		cmd.MarkFlagsMutuallyExclusive("getconf", "format", other)
	}
	cmd.RunE = g.connected(func(cmd *cobra.Command, c *client.Client, _ []string) error {
		switch {
		case f.getConf:
			return export(cmd, c, 0)
		case f.format:
			return done(cmd, c.ResetPolicy(cmd.Context()), "The policy is that of the manager's file again.")
		}
		change, err := f.change()
		if err != nil {
			return err
		}
		return e.edit(cmd, c, change)
	})
	return cmd
}

func (f *schedulerConfFlags) change() (policy.Change, error) {
	var change policy.Change
	if f.removeMappings != nil {
		change.Mappings = append(change.Mappings, policy.MappingChange{Op: "remove", Rules: f.removeMappings})
	}
	if f.addMappings != nil {
		change.Mappings = append(change.Mappings, policy.MappingChange{Op: "add", Rules: f.addMappings})
	}
	err := errors.Join(
		parseEach(&change.Add, "-add", f.add, policy.ParseQueueChanges),
		parseEach(&change.Update, "-update", f.update, policy.ParseQueueChanges),
		parseEach(&change.Remove, "-remove", f.remove, policy.ParseRemovals),
		parseEach(&change.Global, "-global", f.global, policy.ParseGlobalChanges))
	return change, err
}

func parseEach[T any](into *[]T, flag string, arguments []string, parse func(string) ([]T, error)) error {
	for _, argument := range arguments {
		parsed, err := parse(argument)
		if err != nil {
			return fmt.Errorf("%s: %w", flag, err)
		}
		*into = append(*into, parsed...)
	}
	return nil
}

func (e *edit) edit(cmd *cobra.Command, c *client.Client, change policy.Change) error {
	plan, err := c.EditPolicy(cmd.Context(), change, e.options)
	return e.show(cmd, plan, err)
}

package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"heddle/internal/daemon"
	"heddle/internal/hadoop/conf"
	"heddle/internal/site"
)

// siteCheck is `heddle check` without a file.
type siteCheck struct {
	only    string
	verbose bool
}

func (c *siteCheck) flags(cmd *cobra.Command, g *globals) {
	cmd.Flags().StringVar(&c.only, "for", "", "without FILE, judge the folder only for this `daemon`: manager or agent")
	cmd.Flags().BoolVar(&c.verbose, "verbose", false, "without FILE, list the keys that belong to other programs or only tune Hadoop")
	cmd.Flags().BoolVar(&g.TrustNetwork, "trust-network", false, "without FILE, judge for daemons that are started with --trust-network")
}

func (c *siteCheck) run(cmd *cobra.Command, options site.Options, asJSON bool) error {
	daemons := []site.Daemon{site.ManagerDaemon, site.AgentDaemon}
	switch {
	case options.ConfDir == "":
		return usagef("name a policy file, or a configuration folder with --conf")
	case slices.Contains(daemons, site.Daemon(c.only)):
		daemons = []site.Daemon{site.Daemon(c.only)}
	case c.only != "":
		return usagef("--for takes manager or agent, not %q", c.only)
	}
	findings, err := judgeSite(options, daemons)
	if err != nil {
		return err
	}
	all := len(findings)
	if !c.verbose {
		findings = slices.DeleteFunc(findings, func(f site.Finding) bool { return f.Effect == site.Harmless })
	}
	if asJSON {
		err = json.NewEncoder(cmd.OutOrStdout()).Encode(map[string]any{"problems": append([]site.Finding{}, findings...), "unlisted": all - len(findings)})
	} else {
		printFindings(cmd.OutOrStdout(), findings, all-len(findings), daemons)
	}
	if err == nil && len(findings) > 0 && findings[0].Effect == site.Stops {
		return exitStatus(1)
	}
	return err
}

func judgeSite(options site.Options, daemons []site.Daemon) (findings []site.Finding, err error) {
	s, err := site.Load(options)
	if problems, ok := errors.AsType[conf.Problems](err); ok {
		for _, p := range problems {
			findings = append(findings, site.Finding{Problem: p, Effect: site.Stops, Daemons: daemons})
		}
		return findings, nil
	} else if err != nil {
		return nil, err
	}
	findings = daemon.Judge(s, daemons...)
	if slices.Contains(daemons, site.ManagerDaemon) {
		for _, p := range daemon.PolicyProblems(s).Only(conf.Warning) {
			findings = append(findings, site.Finding{Problem: p, Effect: site.Differs, Daemons: []site.Daemon{site.ManagerDaemon}})
		}
	}
	slices.SortStableFunc(findings, site.WorstFirst)
	return findings, nil
}

var effectHeadings = map[site.Effect]string{
	site.Stops:    "Would stop a daemon",
	site.Lost:     "Behaviour that is lost",
	site.Differs:  "Read differently, or worth a look",
	site.NoEffect: "Has no effect",
	site.Harmless: "For other programs, or only tunes Hadoop",
}

func printFindings(out io.Writer, findings []site.Finding, unlisted int, daemons []site.Daemon) {
	errs := map[site.Daemon]int{}
	for i, f := range findings {
		if i == 0 || f.Effect != findings[i-1].Effect {
			fmt.Fprintf(out, "%s:\n", effectHeadings[f.Effect])
		}
		whom := "both"
		if len(f.Daemons) == 1 {
			whom = string(f.Daemons[0])
		}
		if f.Effect == site.Harmless {
			f.Severity = ""
		}
		fmt.Fprintf(out, "  %-7s  %s\n", whom, plain(f.String()))
		for _, d := range f.Daemons {
			if f.Effect == site.Stops {
				errs[d]++
			}
		}
	}
	if unlisted > 0 {
		fmt.Fprintf(out, "Not listed, since they belong to other programs or only tune Hadoop: %s (see --verbose)\n", count(unlisted, "key"))
	}
	for _, d := range daemons {
		if errs[d] > 0 {
			fmt.Fprintf(out, "The %s would stop: %s.\n", d, count(errs[d], "error"))
		} else {
			fmt.Fprintf(out, "The %s would start: 0 errors.\n", d)
		}
	}
}

package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"heddle/internal/client"
	"heddle/internal/daemon"
	"heddle/internal/policy"
	"heddle/internal/resource"
)

// takeover is what would change if heddle took the lead from a live ResourceManager.
type takeover struct {
	Refusal string        `json:"refusal,omitempty"`
	Clash   string        `json:"clash,omitempty"`
	Limits  []limitChange `json:"limits"`
	Lost    []lostApp     `json:"lostApplications"`
	Carried int           `json:"carriedApplications"`
}

type limitChange struct {
	Queue     string `json:"queue"`
	Partition string `json:"partition"`
	Limit     string `json:"limit"`
	Hadoop    string `json:"hadoop"`
	Heddle    string `json:"heddle"`
}

type lostApp struct {
	ID    string `json:"id"`
	Cause string `json:"cause"`
}

// checkAgainst is `heddle check --against`.
func checkAgainst(cmd *cobra.Command, g *globals, address string, asJSON bool) error {
	server, err := serverURL(address)
	if err != nil {
		return err
	}
	s, err := g.site()
	if err != nil {
		return err
	}
	return g.connected(func(cmd *cobra.Command, c *client.Client, _ []string) error {
		live, err := c.ReadHadoopLive(cmd.Context(), server, s.Types)
		if err != nil {
			return err
		}
		rehearsal, err := daemon.Rehearse(cmd.Context(), s)
		if err != nil {
			return err
		}
		t := compareTakeover(live, rehearsal)
		if asJSON {
			err = json.NewEncoder(cmd.OutOrStdout()).Encode(t)
		} else {
			t.print(cmd.OutOrStdout(), rehearsal.Policy != nil, len(live.Limits) > 0)
		}
		if err == nil && (t.Refusal != "" || t.Clash != "" || len(t.Lost) > 0) {
			return exitStatus(1)
		}
		return err
	})(cmd, nil)
}

func compareTakeover(live *client.HadoopLive, r *daemon.Rehearsal) *takeover {
	t := &takeover{Limits: []limitChange{}, Lost: []lostApp{}}
	if r.Refusal != nil {
		t.Refusal = r.Refusal.Error()
	}
	if r.Clash != nil {
		t.Clash = r.Clash.Error()
	}
	if r.Policy == nil {
		return t
	}
	for _, id := range slices.Sorted(slices.Values(live.Apps)) {
		switch cause := r.Lost[id]; {
		case cause != "":
			t.Lost = append(t.Lost, lostApp{id, cause})
		case !r.Stored[id]:
			t.Lost = append(t.Lost, lostApp{id, "it is not in a store that heddle shares; that takes high availability and ZKRMStateStore, or else a drain"})
		default:
			t.Carried++
		}
	}
	if len(live.Limits) > 0 {
		t.compareLimits(live, r.Policy)
	}
	return t
}

func (t *takeover) compareLimits(live *client.HadoopLive, p *policy.Policy) {
	type cell struct{ queue, partition string }
	theirs, ours := map[cell]client.HadoopLimits{}, map[cell]policy.Forecast{}
	var leaves []string
	for _, l := range live.Limits {
		if theirs[cell{l.Queue, l.Partition}] = l; l.Leaf {
			leaves = append(leaves, l.Queue)
		}
	}
	forecasts, _ := p.Restore(leaves...).Forecast(live.Totals) // `check` prints the warnings
	for _, f := range forecasts {
		at := cell{f.Queue.Path, f.Partition}
		if ours[at] = f; theirs[at].Queue == "" && at.queue != "root" && !strings.Contains(at.queue, "*") {
			theirs[at] = client.HadoopLimits{}
		}
	}
	counted := len(p.Types)
	if !p.Dominant.Value {
		counted = resource.Memory + 1
	}
	for _, at := range slices.SortedFunc(maps.Keys(theirs), func(a, b cell) int {
		return cmp.Or(cmp.Compare(a.partition, b.partition), cmp.Compare(a.queue, b.queue))
	}) {
		was, now := theirs[at], ours[at]
		note := func(limit string, was, least, now resource.Vector) {
			if !between(was[:counted], least[:], now[:]) {
				t.Limits = append(t.Limits, limitChange{at.queue, at.partition, limit, p.Types[:counted].Format(was), p.Types[:counted].Format(now)})
			}
		}
		note("guarantee", was.Guaranteed, now.Guaranteed, now.Guaranteed)
		note("maximum", was.Maximum, now.Maximum, now.Maximum)
		note("AM limit", was.AMLimit, leastAMLimit(was, now), now.AMLimit)
	}
}

// leastAMLimit allows for load. In the default partition the limit of both sides
// falls, as other queues fill, from a share of the maximum to that of the guarantee.
func leastAMLimit(was client.HadoopLimits, now policy.Forecast) resource.Vector {
	least := now.AMLimit
	if now.Limits != nil && now.Partition == "" && math.Abs(was.AMShare-now.Limits.MaxAMPercent.Value) < 1e-5 {
		for i, amount := range now.Guaranteed {
			least[i] = min(least[i], int64(float64(amount)*was.AMShare))
		}
	}
	return least
}

// between overlooks the rounding of Hadoop's 32-bit floats.
func between(amounts, least, most []int64) bool {
	for i, amount := range amounts {
		slack := amount / 1e6
		if i == resource.Memory {
			slack++ // a mebibyte is noise, but a GPU is not
		}
		if amount < least[i]-slack || amount > most[i]+slack {
			return false
		}
	}
	return true
}

func (t *takeover) print(out io.Writer, loaded, hasLimits bool) {
	switch {
	case !loaded:
		fmt.Fprintln(out, "Queues and applications were not compared, since heddle cannot load its policy or the store.")
	case !hasLimits:
		fmt.Fprintln(out, "The queues were not compared: that takes the Capacity Scheduler.")
	case len(t.Limits) == 0:
		fmt.Fprintln(out, "No queue's guarantee, maximum or AM limit would change.")
	default:
		table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "QUEUE\tPARTITION\tLIMIT\tHADOOP\tHEDDLE")
		for _, l := range t.Limits {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", plain(l.Queue), cmp.Or(plain(l.Partition), "(default)"), l.Limit, l.Hadoop, l.Heddle)
		}
		table.Flush()
	}
	if loaded {
		fmt.Fprintf(out, "\n%s would carry over, and %d would not.\n", count(t.Carried, "running application"), len(t.Lost))
	}
	for _, app := range t.Lost {
		fmt.Fprintf(out, "  %s: %s\n", plain(app.ID), plain(app.Cause))
	}
	if t.Refusal != "" {
		fmt.Fprintf(out, "\nheddle would stay out of the election: %s\n", plain(t.Refusal))
	}
	if t.Clash != "" {
		fmt.Fprintf(out, "\nheddle would take the lead as soon as it started, and the two would fence each other: %s.\n", plain(t.Clash))
	}
	fmt.Fprintln(out, "Nothing was changed.")
}

package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"heddle/internal/client"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
	"heddle/internal/usage"
)

// fullApp is one application. A caller who may not view it gets no containers or waits.
type fullApp struct {
	view.App
	Containers *view.Containers `json:"containers,omitempty"`
	Waited     []view.Waited    `json:"waited,omitempty"`
}

func fetchApp(ctx context.Context, c *client.Client, id yarnid.App) (*fullApp, error) {
	app, err := c.App(ctx, id)
	if err != nil || len(app.Attempts) == 0 {
		return &fullApp{App: app}, err
	}
	containers, err := c.Containers(ctx, id)
	if err != nil {
		return nil, err
	}
	why, err := c.Explain(ctx, id)
	return &fullApp{app, &containers, why.Waited}, err
}

// fact adds a row of a name and a value, unless the value is empty.
func (t table) fact(name string, value any) {
	if text := fmt.Sprint(value); text != "" {
		t.row(name, text)
	}
}

func localTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format(time.DateTime)
}

func inHours(seconds view.Resources) string {
	var parts []string
	for _, t := range seconds.Types {
		if hours := (usage.Amounts{t.Name: float64(seconds.Get(t.Name))}).InHours(t.Name); hours != "" {
			unit, _ := usage.Unit(t.Name)
			parts = append(parts, hours+" "+unit)
		}
	}
	return strings.Join(parts, ", ")
}

func peakMemory(use view.RealUse) string {
	if use.PeakMemoryMB == 0 {
		return ""
	}
	return resource.Basic()[resource.Memory].Format(use.PeakMemoryMB)
}

func showApp(w io.Writer, app *fullApp) error {
	t := newTable(w)
	t.fact("Application", app.ID)
	t.fact("Name", app.Name)
	t.fact("User", app.User)
	t.fact("Queue", app.Queue)
	t.fact("Type", app.Type)
	t.fact("Tags", strings.Join(app.Tags, ", "))
	t.fact("Priority", app.Priority)
	t.fact("State", app.State)
	if app.State.Final() {
		t.fact("Final status", app.FinalStatus)
	}
	t.fact("Submitted", localTime(app.Submitted))
	t.fact("Started", localTime(app.Launched))
	t.fact("Ended", localTime(app.Finished))
	t.fact("Lifetime ends", localTime(app.Deadline))
	t.fact("Time", brief(elapsed(&app.App, time.Now())))
	t.fact("Allocated", orNothing(app.Allocated))
	t.fact("Reserved", orNothing(app.Reserved))
	t.fact("Pending", orNothing(app.Pending))
	t.fact("Usage", inHours(app.ResourceSeconds))
	t.fact("Lost to preemption", inHours(app.PreemptedResourceSeconds))
	if app.PeakMemoryMB > 0 {
		t.fact("Peak memory", peakMemory(app.RealUse)+" in one container")
		t.fact("CPU time", brief(time.Duration(app.CPUSeconds*float64(time.Second))))
	}
	for _, waited := range app.Waited {
		if waited.Seconds >= 0.05 {
			t.fact("Waited", waited.Reason+" "+brief(time.Duration(waited.Seconds*float64(time.Second))))
		}
	}
	for _, attempt := range app.Attempts {
		t.fact(fmt.Sprint("Attempt ", attempt.ID.Seq), strings.TrimSpace(fmt.Sprint(attempt.State, " ", attempt.Node)))
	}
	if err := t.flush(); err != nil {
		return err
	}
	if app.Diagnostics != "" {
		fmt.Fprintf(w, "\n%s\n", paragraph(app.Diagnostics))
	}
	if app.Containers != nil && app.FinalStatus != view.StatusSucceeded {
		if c := app.Containers.FirstFailure(); c != nil {
			fmt.Fprintf(w, "\nThe first to fail was %s, on %s. It %s.\n", c.ID, plain(c.Node), c.Outcome())
			if gist := paragraph(view.Gist(c.Diagnostics, 15)); !strings.Contains(app.Diagnostics, strings.TrimSpace(c.Diagnostics)) {
				fmt.Fprintf(w, "  %s\n", strings.ReplaceAll(gist, "\n", "\n  "))
			}
		}
	}
	return showContainers(w, app.Containers)
}

func showContainers(w io.Writer, all *view.Containers) error {
	if all == nil || len(all.Live)+len(all.Ended)+all.Omitted == 0 {
		return nil
	}
	fmt.Fprintln(w)
	role := map[bool]string{true: "AM"}
	t := newTable(w, "CONTAINER", "ROLE", "NODE", "SIZE", "STATE", "TIME", "EXIT", "PEAK-MEMORY", "DIAGNOSTICS")
	for _, c := range all.Live {
		t.row(c.ID, role[c.Master], c.Node, c.Resources, c.State, brief(time.Since(c.Created)), "", "", "")
	}
	for _, c := range all.Ended {
		ran := ""
		if !c.Created.IsZero() {
			ran = brief(c.Finished.Sub(c.Created))
		}
		lastLine := strings.TrimSpace(c.Diagnostics)
		lastLine = lastLine[strings.LastIndexByte(lastLine, '\n')+1:]
		t.row(c.ID, role[c.Master], c.Node, orNothing(c.Resources), c.State, ran, c.ExitStatus, peakMemory(c.RealUse), shorten(lastLine, 100))
	}
	err := t.flush()
	if more := map[bool]string{true: "At least "}[all.CountsPartial]; all.Omitted > 0 {
		fmt.Fprintf(w, "%s%d more have ended; heddle logs --list has them all.\n", more, all.Omitted)
	}
	return err
}

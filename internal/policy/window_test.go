package policy

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"heddle/internal/hadoop/conf"
)

// The next change must be the first minute at which the wall clock says otherwise, also where clocks are changed.
func TestWindowChangesFollowTheWallClock(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		start, length := rapid.IntRange(0, 47).Draw(t, "start"), rapid.IntRange(1, 47).Draw(t, "length")
		clock := func(halves int) string { return fmt.Sprintf("%02d:%02d", halves%48/2, halves%2*30) }
		days := rapid.SampledFrom([]string{"", "Sun", "Sat,Sun", "Fri-Mon"}).Draw(t, "days")
		document := conf.New()
		for key, value := range map[string]string{
			"root.queues": "a", "root.a.capacity": "100", "windows": "w", "windows.w.root.a.user-limit-factor": "2",
			"windows.w.when": days + " " + clock(start) + "-" + clock(start+length),
			"windows.w.zone": rapid.SampledFrom([]string{"Europe/Berlin", "Australia/Lord_Howe", "Asia/Kolkata"}).Draw(t, "zone"),
		} {
			document.Put(conf.Property{Key: Prefix + key, Value: value})
		}
		p, problems := Load(document, Site{})
		if problems.HasErrors() {
			t.Fatal(problems)
		}
		now, _ := time.Parse(time.DateOnly, rapid.SampledFrom([]string{"2026-03-27", "2026-04-03", "2026-10-02", "2026-10-23"}).Draw(t, "day"))
		for _, change := range p.WindowChanges(now) {
			before := p.At(now)
			for ; now.Before(change); now = now.Add(30 * time.Minute) {
				if p.At(now) != before {
					t.Fatalf("the policy changed at %v, and the next change was said to be at %v", now, change)
				}
			}
			if !now.Equal(change) || p.At(now) == before {
				t.Fatalf("nothing changes at %v", change)
			}
		}
		if _, changes := p.NextWindowChange(now); !changes {
			t.Fatal("the window never changes")
		}
	})
}

package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"heddle/internal/sim"
)

func TestSimulateComparesTheExamplePolicies(t *testing.T) {
	const dir = "../../examples/simulate/"
	page := filepath.Join(t.TempDir(), "report.html")
	var stdout, stderr strings.Builder
	args := []string{"simulate", dir + "day.txt", "--conf=", "--policy", dir + "today.xml", "--policy", dir + "more-research.xml", "--html", page, "--json"}
	if status := Run(t.Context(), args, &stdout, &stderr); status != 0 || stderr.Len() > 0 {
		t.Fatalf("exit status %d: %s", status, &stderr)
	}
	var report struct{ Runs [2]sim.Report }
	if err := json.Unmarshal([]byte(stdout.String()), &report); err != nil {
		t.Fatal(err)
	}
	before, after := report.Runs[0].Queues[1], report.Runs[1].Queues[1]
	if before.Name != "root.etl" || after.Finished != 24 || after.ContainerWait.P95 <= before.ContainerWait.P95 {
		t.Errorf("with a smaller guarantee, ETL should finish but wait longer:\nbefore %+v\nafter  %+v", before, after)
	}
	if text, _ := os.ReadFile(page); !strings.Contains(string(text), "<polygon") {
		t.Errorf("the page has no chart:\n%s", text)
	}
}

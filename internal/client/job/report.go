package job

import (
	"fmt"
	"regexp"
	"strconv"

	"heddle/internal/hadoop/yarnid"
)

// Event is one line of JSON on the master's stdout: a container that has
// started, or a notice for the submitter.
type Event struct {
	Rank      int              `json:"rank"`
	Container yarnid.Container `json:"container,omitzero"`
	// Node is the HTTP address of the container's agent.
	Node   string `json:"node,omitempty"`
	Notice string `json:"notice,omitempty"`
}

var exited = regexp.MustCompile(`(?m)^Rank \d+ exited with status (\d+)\.`)

// failure describes a rank that did not succeed, for the application's diagnostics.
func failure(rank int, status int32, diagnostics string) string {
	if status > 0 {
		return fmt.Sprintf("Rank %d exited with status %d.", rank, status)
	}
	return fmt.Sprintf("Rank %d did not run to its end: %s", rank, diagnostics)
}

// ExitStatus finds the command's status in the diagnostics of a failed job. It
// is false if the job failed for another reason.
func ExitStatus(diagnostics string) (int, bool) {
	match := exited.FindStringSubmatch(diagnostics)
	if match == nil {
		return 0, false
	}
	status, err := strconv.Atoi(match[1])
	return status, err == nil
}

package view

import (
	"fmt"
	"slices"
	"strings"
)

// exitMeanings has the statuses that a shell, heddle's shim or Hadoop gives a meaning.
var exitMeanings = map[int32]string{
	0:     "succeeded",
	126:   "could not run its command, which is not executable",
	127:   "did not find its command",
	134:   "aborted itself (SIGABRT)",
	137:   "was killed by SIGKILL, which is also how the kernel frees memory",
	139:   "crashed with a segmentation fault (SIGSEGV)",
	143:   "was stopped by SIGTERM",
	154:   "was lost while it ran, as when its machine restarts",
	-1:    "could not be launched",
	-100:  "was released, or lost with its node",
	-101:  "lost its node's disks",
	-102:  "was preempted",
	-103:  "was killed for using more virtual memory than it may",
	-104:  "was killed for using more memory than it asked for",
	-105:  "was stopped by its ApplicationMaster",
	-106:  "was stopped by the manager",
	-107:  "was stopped as its application ended",
	-108:  "was stopped by its node, to make room",
	-1000: "could not be launched",
}

// ExitMeaning says what a container did, such as "was preempted".
func ExitMeaning(status int32) string {
	if meaning, known := exitMeanings[status]; known {
		return meaning
	}
	return "exited with an error"
}

// IsFailure reports whether an exit status is neither success nor somebody's decision to stop the container.
func IsFailure(status int32) bool {
	return !slices.Contains([]int32{0, -100, -102, -105, -106, -107, -108}, status)
}

// Failed is [IsFailure] of the container's status.
func (c EndedContainer) Failed() bool { return IsFailure(c.ExitStatus) }

// Outcome is the exit status in words, with the number.
func (c EndedContainer) Outcome() string {
	return fmt.Sprintf("%s (status %d)", ExitMeaning(c.ExitStatus), c.ExitStatus)
}

// FirstFailure returns the container that failed first, or nil.
func (c *Containers) FirstFailure() *EndedContainer {
	if i := slices.IndexFunc(c.Ended, EndedContainer.Failed); i >= 0 {
		return &c.Ended[i]
	}
	return nil
}

// Gist shortens diagnostics to their first line, which says what happened, and
// the last few, which quote the end of stderr.
func Gist(diagnostics string, lastLines int) string {
	lines := slices.DeleteFunc(strings.Split(diagnostics, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
	if len(lines) > lastLines+2 {
		lines = slices.Replace(lines, 1, len(lines)-lastLines, "[...]")
	}
	return strings.Join(lines, "\n")
}

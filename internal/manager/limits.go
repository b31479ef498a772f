package manager

import "strings"

// Bounds on what clients can make the manager hold. docs/operations.md lists them.
const (
	maxLaunchBytes    = 2 << 20 // one launch context
	maxAllLaunchBytes = 1 << 30 // those of all open applications
	maxTextBytes      = 4 << 10 // a name, URL, ACL, health report or container's diagnostics
	maxTypeBytes      = 20      // an application's type, as in Hadoop
	maxMasterAsks     = 1000
	maxPartitions     = 1000
	maxAssignments    = 200_000
	maxNodes          = 200_000
	maxSignals        = 1000    // waiting for one node
	maxEarlyReleases  = 100_000 // of one application, for containers that no node has reported yet

	keptAttempts    = 20
	keptContainers  = 20 // ended ones, of each application
	keptPreemptions = 20
	keptAppNodes    = 1000 // of a closed application
	keptGoneNodes   = 10_000
	keptNodeUpdates = 10_000

	keptFirstContainers  = 10      // of the keptContainers masters or failures in a record
	maxLaterDiagnostics  = 1 << 10 // of those that follow the first failure
	keptOutageContainers = 50      // of a node that is out of service
)

// cut keeps the two ends of a long text, where the cause of a failure usually is.
func cut(text string, limit int) string {
	const gap = "\n[...]\n"
	if len(text) <= limit {
		return text
	}
	half := max(limit-len(gap), 0) / 2
	return strings.ToValidUTF8(text[:half]+gap+text[len(text)-half:], "")
}

// keepLast appends to a list that holds only its latest items.
func keepLast[T any](list []T, item T, limit int) []T {
	if len(list) >= limit {
		list = list[len(list)-limit+1:]
	}
	return append(list, item)
}

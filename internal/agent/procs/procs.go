// Package procs reads what the machine says of itself and of its processes, to
// measure and find those of a container where there is no cgroup to ask.
package procs

import "time"

// Process is one row of the table.
type Process struct {
	PID, Parent int
	Resident    int64 // bytes
	Virtual     int64 // bytes
	CPU         time.Duration
	Age         time.Duration
}

// Table holds the processes of one moment, by parent.
type Table map[int][]Process

// Descendants returns the children of pid, their children, and so on.
func (t Table) Descendants(pid int) []Process {
	seen := map[int]bool{pid: true} // the table is not read atomically, so it could hold a cycle
	var found []Process
	for queue := []int{pid}; len(queue) > 0; queue = queue[1:] {
		for _, child := range t[queue[0]] {
			if !seen[child.PID] {
				seen[child.PID] = true
				found = append(found, child)
				queue = append(queue, child.PID)
			}
		}
	}
	return found
}

// Machine is the whole machine at one moment.
type Machine struct {
	Memory, Used int64 // bytes
	CPU          time.Duration
}

//go:build !linux

package procs

import (
	"fmt"
	"os/exec"
	"strings"
	"time"
)

// Read returns the processes that are running now, without their times.
func Read() Table {
	table := Table{}
	out, _ := exec.Command("/bin/ps", "-axo", "pid=,ppid=,rss=").Output()
	for line := range strings.Lines(string(out)) {
		p := Process{Age: time.Hour}
		if _, err := fmt.Sscan(line, &p.PID, &p.Parent, &p.Resident); err == nil {
			p.Resident <<= 10
			table[p.Parent] = append(table[p.Parent], p)
		}
	}
	return table
}

// WithVariable finds nothing here: only Linux shows processes' environments.
func WithVariable(string) []int { return nil }

// ReadMachine measures only the machine's memory.
func ReadMachine() Machine { return Machine{Memory: sysctl("hw.memsize")} }

// Cores counts the physical cores, or returns 0 if it cannot.
func Cores() int { return int(sysctl("hw.physicalcpu")) }

func sysctl(name string) (value int64) {
	out, _ := exec.Command("/usr/sbin/sysctl", "-n", name).Output()
	_, _ = fmt.Sscan(string(out), &value)
	return value
}

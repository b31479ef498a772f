package procs

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// tick is the unit of times in /proc, which is fixed whatever the kernel's own is.
const tick = 10 * time.Millisecond

// Read returns the processes that are running now.
func Read() Table {
	table, now := Table{}, uptime()
	for _, pid := range pids() {
		stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
		if err != nil {
			continue // it has just ended
		}
		if p, ok := parseStat(pid, stat, now); ok {
			table[p.Parent] = append(table[p.Parent], p)
		}
	}
	return table
}

// parseStat reads the fields that proc_pid_stat(5) numbers.
func parseStat(pid int, stat []byte, uptime time.Duration) (Process, bool) {
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])) // the name may hold anything
	if len(fields) < 22 {
		return Process{}, false
	}
	field := func(number int) int64 {
		value, _ := strconv.ParseInt(fields[number-3], 10, 64)
		return value
	}
	return Process{
		PID:      pid,
		Parent:   int(field(4)),
		CPU:      time.Duration(field(14)+field(15)+field(16)+field(17)) * tick,
		Age:      uptime - time.Duration(field(22))*tick,
		Virtual:  field(23),
		Resident: field(24) * int64(os.Getpagesize()),
	}, true
}

// WithVariable returns the processes that were started with the given
// NAME=value in their environment.
func WithVariable(variable string) []int {
	return slices.DeleteFunc(pids(), func(pid int) bool {
		environment, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
		return !slices.Contains(strings.Split(string(environment), "\x00"), variable)
	})
}

func pids() []int {
	entries, _ := os.ReadDir("/proc")
	var found []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			found = append(found, pid)
		}
	}
	return found
}

func uptime() time.Duration {
	text, _ := os.ReadFile("/proc/uptime")
	first, _, _ := strings.Cut(string(text), " ")
	seconds, _ := strconv.ParseFloat(first, 64)
	return time.Duration(seconds * float64(time.Second))
}

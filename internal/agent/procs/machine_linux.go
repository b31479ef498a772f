package procs

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// ReadMachine measures the machine. What cannot be read is zero.
func ReadMachine() Machine {
	var total, free, available int64
	memory, _ := os.ReadFile("/proc/meminfo")
	_, _ = fmt.Sscanf(string(memory), "MemTotal: %d kB\nMemFree: %d kB\nMemAvailable: %d kB", &total, &free, &available)

	var user, nice, system int64
	stat, _ := os.ReadFile("/proc/stat")
	_, _ = fmt.Sscanf(string(stat), "cpu %d %d %d", &user, &nice, &system)
	return Machine{Memory: total << 10, Used: (total - available) << 10, CPU: time.Duration(user+nice+system) * tick}
}

// Cores counts the physical cores, or returns 0 if it cannot.
func Cores() int {
	files, _ := filepath.Glob("/sys/devices/system/cpu/cpu[0-9]*/topology/thread_siblings_list")
	cores := map[string]bool{}
	for _, file := range files {
		siblings, _ := os.ReadFile(file)
		cores[strings.TrimSpace(string(siblings))] = true
	}
	return len(cores)
}

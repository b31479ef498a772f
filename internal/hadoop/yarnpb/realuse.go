package yarnpb

import (
	"bytes"
	"fmt"
	"strconv"
	"time"
)

// RealUseKey is the attribute of a container's status in which heddle's agent says
// what it measured. Hadoop passes over it. Its value is empty until the container has ended.
const RealUseKey = "heddle.real-use"

// FormatRealUse writes the attribute's value: the peak memory in MiB and the processor time in milliseconds.
func FormatRealUse(peakBytes int64, cpu time.Duration) string {
	return fmt.Sprint((peakBytes+1<<20-1)>>20, " ", cpu.Milliseconds())
}

// ParseRealUse returns zeros for a value that it cannot read.
func ParseRealUse(value []byte) (peakMemoryMB int64, cpuSeconds float64) {
	first, second, ok := bytes.Cut(value, []byte(" "))
	if !ok {
		return 0, 0
	}
	peak, peakErr := strconv.ParseUint(string(first), 10, 40)
	cpu, cpuErr := strconv.ParseUint(string(second), 10, 50)
	if peakErr != nil || cpuErr != nil {
		return 0, 0
	}
	return int64(peak), float64(cpu) / 1000
}

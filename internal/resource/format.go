package resource

import (
	"fmt"
	"strconv"
	"strings"
)

// Format writes an amount of this type for people: "9 GiB", "1 vcore", "2 GPUs".
// It never rounds, since a message may set two close amounts side by side.
func (t Type) Format(amount int64) string {
	switch {
	case amount >= Unlimited:
		return "unlimited " + t.Name
	case t.Name == MemoryName:
		return formatMemory(amount)
	case t.Name == VCoresName:
		return count(amount, "vcore")
	case t.Name == GPUName:
		return count(amount, "GPU")
	}
	return fmt.Sprintf("%d%s %s", amount, t.Unit, t.Name)
}

// Format writes a vector for people: "4 GiB, 2 vcores, 1 GPU". Types beyond
// memory and vcores appear only when they are not 0.
func (ts Types) Format(v Vector) string {
	parts := make([]string, 0, len(ts))
	for i, t := range ts {
		if i <= VCores || v[i] != 0 {
			parts = append(parts, t.Format(v[i]))
		}
	}
	return strings.Join(parts, ", ")
}

// formatMemory picks the largest unit in which two decimals are exact.
func formatMemory(mib int64) string {
	size, unit := int64(1), "MiB"
	for _, larger := range []string{"GiB", "TiB", "PiB"} {
		next := size << 10
		if max(mib, -mib) < next || mib%(next/4) != 0 {
			break
		}
		size, unit = next, larger
	}
	return strconv.FormatFloat(float64(mib)/float64(size), 'f', -1, 64) + " " + unit
}

func count(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

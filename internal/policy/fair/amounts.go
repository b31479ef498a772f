package fair

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"heddle/internal/policy"
	"heddle/internal/resource"
)

// amounts has, for each resource, an absolute amount, a percentage of the
// cluster, or nothing.
type amounts [resource.MaxTypes]policy.Amount

const decimal = `(\d+(?:\.\d*)?)`

var (
	wholePercent = regexp.MustCompile(`^` + decimal + `\s*%$`)
	oldTerm      = regexp.MustCompile(decimal + `\s*(mb|vcores|%\s*memory|%\s*cpu)`)
	newAmount    = regexp.MustCompile(`^` + decimal + `\s*(%?)$`)
)

// parseAmounts reads each of the Fair Scheduler's spellings of resources.
func parseAmounts(text string, types resource.Types) (a amounts, err error) {
	text = strings.Join(strings.Fields(text), " ")
	if match := wholePercent.FindStringSubmatch(text); match != nil {
		for r := range types {
			a[r], err = amount(match[1], true)
		}
		return a, err
	}
	if strings.Contains(text, "=") {
		return parseNamed(text, types)
	}
	return parseOld(text, types)
}

func amount(digits string, percent bool) (policy.Amount, error) {
	value, _ := strconv.ParseFloat(digits, 64) // the patterns admit only decimals, and overflow gives infinity
	switch {
	case percent:
		return policy.Amount{Kind: policy.OfPartition, Value: min(value, 100)}, nil
	case value > float64(resource.MaxAmount):
		return policy.Amount{}, fmt.Errorf("%s is above the limit of %d", digits, resource.MaxAmount)
	}
	return policy.Amount{Kind: policy.Absolute, Value: float64(int64(value))}, nil
}

func parseNamed(text string, types resource.Types) (a amounts, err error) {
	for entry := range strings.SplitSeq(text, ",") {
		name, value, _ := strings.Cut(entry, "=")
		r, err := types.Lookup(strings.TrimSpace(name))
		if err != nil {
			return a, err
		}
		match := newAmount.FindStringSubmatch(strings.TrimSpace(value))
		if match == nil {
			return a, fmt.Errorf("%q is neither a number nor a percentage; write memory-mb=4096 or memory-mb=50%%", strings.TrimSpace(entry))
		}
		if a[r], err = amount(match[1], match[2] != ""); err != nil {
			return a, err
		}
	}
	return a, nil
}

// parseOld reads "1024 mb, 2 vcores" and "50% memory, 25% cpu", which give none of any other resource.
func parseOld(text string, types resource.Types) (a amounts, err error) {
	lower := strings.ToLower(text)
	terms := oldTerm.FindAllStringSubmatch(lower, -1)
	for _, term := range terms {
		r := resource.VCores
		if term[2] == "mb" || strings.HasSuffix(term[2], "memory") {
			r = resource.Memory
		}
		if a[r], err = amount(term[1], term[2][0] == '%'); err != nil {
			return a, err
		}
	}
	kind := a[resource.Memory].Kind
	if len(terms) != 2 || kind != a[resource.VCores].Kind || strings.Trim(oldTerm.ReplaceAllString(lower, ""), ", \t\r\n") != "" {
		return a, fmt.Errorf(`%q is not an amount; write "1024 mb, 2 vcores", "50%% memory, 25%% cpu", "50%%" or "memory-mb=1024, vcores=2"`, text)
	}
	for r := resource.VCores + 1; r < len(types); r++ {
		a[r].Kind = kind
	}
	return a, nil
}

// of returns what an amount comes to in a cluster, or fallback if it is unset.
func of(a policy.Amount, total int64, fallback float64) float64 {
	switch a.Kind {
	case policy.Absolute:
		return a.Value
	case policy.OfPartition:
		return float64(total) * a.Value / 100
	default:
		return fallback
	}
}

// format writes amounts as a value of capacity or maximum-capacity. plain says
// that it is a single number, which legacy queue mode can take.
func (a amounts) format(types resource.Types) (text string, plain bool) {
	suffixes := map[policy.Kind]string{policy.Percent: "%", policy.Weight: "w", policy.OfPartition: "%" + policy.PartitionSuffix}
	var entries []string
	uniform, ours := true, false
	for r, t := range types {
		uniform = uniform && a[r] == a[0]
		ours = ours || a[r].Kind == policy.OfPartition
		if a[r].Kind != policy.Unset {
			entries = append(entries, t.Name+"="+number(a[r].Value)+suffixes[a[r].Kind])
		}
	}
	switch {
	case uniform && (a[0].Kind == policy.Percent || a[0].Kind == policy.Weight):
		return number(a[0].Value) + strings.TrimSuffix(suffixes[a[0].Kind], "%"), true
	case ours || len(entries) == 0:
		return strings.Join(entries, ", "), false // in brackets, Hadoop would misread it rather than refuse it
	}
	return "[" + strings.Join(entries, ",") + "]", false
}

func number(f float64) string {
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(f, 'f', 10, 64), "0"), ".")
}

package policy

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"

	"heddle/internal/resource"
)

// Kind is the way in which an amount is stated.
type Kind uint8

// The kinds, in the order in which a parent serves them.
const (
	// Unset is a resource left out: no guarantee, or no maximum.
	Unset Kind = iota
	Absolute
	Percent
	Weight
	// OfPartition is a percentage of the whole partition. Only a maximum has it.
	OfPartition
	// Mixed is the Kind of a Capacity whose resources differ in kind.
	Mixed
)

func (k Kind) String() string {
	return [...]string{"unset", "an absolute amount", "a percentage", "a weight", "a percentage of the partition", "a mix of kinds"}[k]
}

// PartitionSuffix follows a percentage of the kind OfPartition: "memory-mb=50% of partition".
const PartitionSuffix = " of partition"

// MaxWeight is the largest weight of a queue.
const MaxWeight = 10000

// Amount is one resource's part of a Capacity.
type Amount struct {
	Kind  Kind
	Value float64
}

// Capacity is a value of capacity or maximum-capacity, in any of its forms.
type Capacity struct {
	// Text is the value as written, trimmed; empty if the key is not set.
	Text string
	// Kind is the kind that all stated resources share, or Mixed.
	Kind    Kind
	amounts []Amount
	// undeclared are the resources named that the cluster does not have.
	undeclared []string
}

// Of returns the amount of the resource with this index.
func (c Capacity) Of(r int) Amount {
	if r < len(c.amounts) {
		return c.amounts[r]
	}
	return Amount{}
}

// perResource reports whether the value names its resources.
func (c Capacity) perResource() bool { return strings.Contains(c.Text, "=") }

// isZero reports whether the value guarantees nothing.
func (c Capacity) isZero() bool {
	for _, a := range c.amounts {
		if a.Value != 0 {
			return false
		}
	}
	return true
}

// ParseCapacity reads "12.5", "12.5%", "3w", or a list such as
// "[memory=10Gi,vcores=4]" or "memory-mb=50%, vcores=2w", with or without brackets.
func ParseCapacity(text string, types resource.Types) (Capacity, error) {
	c := Capacity{Text: strings.TrimSpace(text), amounts: make([]Amount, len(types))}
	var err error
	if c.perResource() || strings.HasPrefix(c.Text, "[") {
		c.undeclared, err = parseResources(c.Text, types, func(r int, value string) (err error) {
			c.amounts[r], err = parseAmount(value, types[r])
			return err
		})
	} else {
		err = c.parseUniform()
	}
	if err != nil {
		return Capacity{}, err
	}
	for _, a := range c.amounts {
		if c.Kind == Unset {
			c.Kind = a.Kind
		} else if a.Kind != Unset && a.Kind != c.Kind {
			c.Kind = Mixed
		}
	}
	return c, nil
}

func (c *Capacity) parseUniform() error {
	a, err := parseRelative(c.Text)
	for r := range c.amounts {
		c.amounts[r] = a
	}
	return err
}

// parseResources calls visit for each name=value of a list. As in Hadoop, a list
// in brackets may name resources that the cluster lacks, which it returns; but
// not those alone, nor what looks like a misspelling.
func parseResources(text string, types resource.Types, visit func(r int, value string) error) (undeclared []string, err error) {
	text, opened := strings.CutPrefix(text, "[")
	text, closed := strings.CutSuffix(text, "]")
	if opened != closed {
		return nil, errors.New("has an unmatched bracket; write a list such as [memory=10Gi,vcores=4]")
	}
	entries := strings.Split(strings.TrimSuffix(strings.TrimSpace(text), ","), ",")
	var seen [resource.MaxTypes]bool
	for _, entry := range entries {
		name, value, ok := strings.Cut(entry, "=")
		if name = strings.TrimSpace(name); !ok {
			return nil, fmt.Errorf("%q is not name=amount; write a list such as [memory=10Gi,vcores=4]", name)
		}
		r, err := types.Lookup(name)
		switch {
		case err == nil && seen[r]:
			err = fmt.Errorf("gives %s twice; keep one", types[r].Name)
		case err == nil:
			seen[r], err = true, visit(r, strings.TrimSpace(value))
		case opened && len(undeclared)+1 < min(len(entries), resource.MaxTypes) && !resemblesAny(name, types):
			undeclared, err = append(undeclared, name), nil
		}
		if err != nil {
			return nil, err
		}
	}
	return undeclared, nil
}

// resemblesAny reports whether name is likely a slip for one of the types, as
// "vcore" is, or "gpu" and "nvidia.com/gpu" for "yarn.io/gpu".
func resemblesAny(name string, types resource.Types) bool {
	choices := []string{"memory"}
	for _, t := range types {
		choices = append(choices, path.Base(t.Name))
	}
	return closest(path.Base(name), choices) != ""
}

func parseAmount(text string, t resource.Type) (Amount, error) {
	if percent, ok := strings.CutSuffix(text, PartitionSuffix); ok && strings.HasSuffix(percent, "%") {
		a, err := parseRelative(percent)
		return Amount{OfPartition, a.Value}, err
	}
	if strings.HasSuffix(text, "%") || strings.HasSuffix(strings.ToLower(text), "w") {
		return parseRelative(text)
	}
	n, err := t.ParseAmount(text)
	return Amount{Absolute, float64(n)}, err
}

var relativeSyntax = regexp.MustCompile(`^([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,2})?)\s*([%wWfd]?)$`)

// parseRelative reads a percentage or a weight. Whether a percentage may pass
// 100 depends on the key, so the caller checks that.
func parseRelative(text string) (Amount, error) {
	match := relativeSyntax.FindStringSubmatch(text)
	if match == nil {
		return Amount{}, fmt.Errorf("%q is not a capacity; write a percentage (25), a weight (3w) or resources ([memory=10Gi,vcores=4])", text)
	}
	value, err := strconv.ParseFloat(match[1], 64)
	switch {
	case err != nil:
		return Amount{}, fmt.Errorf("%s is too large; write a percentage from 0 to 100", text)
	case value < 0:
		return Amount{}, fmt.Errorf("%s is negative; write 0 or more, or delete the key", text)
	case !strings.EqualFold(match[2], "w"):
		return Amount{Percent, value}, nil
	case value > MaxWeight:
		return Amount{}, fmt.Errorf("%s is above the largest weight, %dw; scale the siblings' weights down", text, MaxWeight)
	}
	return Amount{Weight, value}, nil
}

// largest returns the largest value of one kind, and whether there is any.
func (c Capacity) largest(kind Kind) (value float64, found bool) {
	for _, a := range c.amounts {
		if a.Kind == kind {
			value, found = max(value, a.Value), true
		}
	}
	return value, found
}

// number writes a float for people, without the noise of binary fractions.
func number(f float64) string {
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(f, 'f', 6, 64), "0"), ".")
}

// absolute returns the amounts of c that are absolute, and which those are.
func (c Capacity) absolute() (v resource.Vector, stated [resource.MaxTypes]bool) {
	for r, a := range c.amounts {
		if a.Kind == Absolute {
			v[r], stated[r] = int64(a.Value), true
		}
	}
	return v, stated
}

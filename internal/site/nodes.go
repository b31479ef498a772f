package site

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"heddle/internal/resource"
)

// MaxNodes bounds the count in one --nodes specification.
const MaxNodes = 1_000_000

// NodeGroup is a number of like nodes.
type NodeGroup struct {
	Count     int
	Size      resource.Vector
	Partition string
}

var (
	nodeCount     = regexp.MustCompile(`^\s*(\d+)\s*[xX]`)
	partitionName = regexp.MustCompile(`^[0-9a-zA-Z][0-9a-zA-Z_-]{0,254}$`)
)

// ParseNodes reads specifications such as
// "4x memory=256Gi,vcores=32,yarn.io/gpu=8,partition=gpu". It returns types
// extended by any that they name.
func ParseNodes(specs []string, types resource.Types) ([]NodeGroup, resource.Types, error) {
	p := nodesParser{types}
	var groups []NodeGroup
	for _, spec := range specs {
		group, err := p.group(spec)
		if err != nil {
			return nil, nil, fmt.Errorf("--nodes %q: %w (an example: '4x memory=256Gi,vcores=32,yarn.io/gpu=8,partition=gpu')", spec, err)
		}
		groups = append(groups, group)
	}
	return groups, p.types, nil
}

type nodesParser struct{ types resource.Types }

func (p *nodesParser) group(spec string) (NodeGroup, error) {
	g := NodeGroup{Count: 1}
	if m := nodeCount.FindStringSubmatch(spec); m != nil {
		spec = spec[len(m[0]):]
		if g.Count, _ = strconv.Atoi(m[1]); g.Count < 1 || g.Count > MaxNodes {
			return g, fmt.Errorf("the count must be from 1 to %d", MaxNodes)
		}
	}
	var seen []string
	for field := range strings.SplitSeq(spec, ",") {
		name, value, ok := strings.Cut(field, "=")
		if !ok {
			return g, fmt.Errorf("%q is not NAME=VALUE", strings.TrimSpace(field))
		}
		name, err := p.set(&g, strings.TrimSpace(name), strings.TrimSpace(value))
		if err != nil {
			return g, err
		}
		if slices.Contains(seen, name) {
			return g, fmt.Errorf("%s is given twice", name)
		}
		seen = append(seen, name)
	}
	if g.Size[resource.Memory] == 0 || g.Size[resource.VCores] == 0 {
		return g, errors.New("a node needs both memory and vcores")
	}
	return g, nil
}

// set applies one field, and returns its name in the usual spelling.
func (p *nodesParser) set(g *NodeGroup, name, value string) (string, error) {
	if strings.EqualFold(name, "partition") {
		if g.Partition = value; value != "" && !partitionName.MatchString(value) {
			return "", fmt.Errorf("%q is not a partition name: use letters, digits, '-' and '_'", value)
		}
		return "partition", nil
	}
	i, err := p.types.Lookup(name)
	if err != nil {
		i = len(p.types)
		extra := append(slices.Clone(p.types[len(resource.Basic()):]), resource.Type{Name: name})
		if p.types, err = resource.NewTypes(extra...); err != nil {
			return "", err
		}
	}
	g.Size[i], err = p.types[i].ParseAmount(value)
	return p.types[i].Name, err
}

// Partitions returns the partitions that the groups name, without the default one.
func Partitions(groups []NodeGroup) []string {
	var names []string
	for _, g := range groups {
		if g.Partition != "" && !slices.Contains(names, g.Partition) {
			names = append(names, g.Partition)
		}
	}
	return names
}

package site

import (
	"slices"
	"strconv"
	"strings"

	"heddle/internal/hadoop/conf"
)

// PartitionsFile is where `heddle import` declares partitions. Its keys may
// stand in yarn-site.xml instead.
const PartitionsFile = "partitions.xml"

const partitionsKey = "heddle.partitions"

// Partition is one that the manager creates at start-up unless it has it already.
type Partition struct {
	Name      string
	Exclusive bool
	// Nodes are hosts, or host:port pairs, that go in it when it is created.
	Nodes []string
}

// DeclaredPartitions returns the partitions that the files or --nodes name.
func (s *Site) DeclaredPartitions() ([]Partition, conf.Problems) { return section(s, readPartitions) }

func readPartitions(s *Site, r *conf.Reader) []Partition {
	names := r.Strings(partitionsKey)
	for _, name := range Partitions(s.Groups) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	var partitions []Partition
	for _, name := range names {
		if !partitionName.MatchString(name) {
			r.Errorf(partitionsKey, "%q is not a partition name: use letters, digits, '-' and '_'", name)
		}
		key := partitionsKey + "." + name
		partitions = append(partitions, Partition{name, r.Bool(key+".exclusive", true), r.Strings(key + ".nodes")})
	}
	return partitions
}

// PartitionKeys returns the properties that declare partitions.
func PartitionKeys(partitions []Partition) *conf.Config {
	c := conf.New()
	var names []string
	for _, p := range partitions {
		names = append(names, p.Name)
		c.Set(partitionsKey, strings.Join(names, ","))
		c.Set(partitionsKey+"."+p.Name+".exclusive", strconv.FormatBool(p.Exclusive))
		if len(p.Nodes) > 0 {
			c.Set(partitionsKey+"."+p.Name+".nodes", strings.Join(p.Nodes, ","))
		}
	}
	return c
}

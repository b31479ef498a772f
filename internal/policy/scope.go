package policy

import (
	"math"
	"slices"
	"strings"
	"unique"

	"heddle/internal/hadoop/conf"
)

// scope reads the keys of one queue, or the global ones. An auto-created queue
// has several prefixes, its own and its templates', and the first that sets a
// key wins.
type scope struct {
	*loader
	prefixes []string
	// home is the prefix under which an unset key would best be written.
	home string
	// partitioned says that the prefixes are those of a partition.
	partitioned bool
}

func (l *loader) scope(prefix string) scope { return scope{l, []string{prefix}, prefix, false} }

// in returns the scope of the keys for one partition.
func (s scope) in(partition string) scope {
	if partition == "" {
		return s
	}
	in := scope{s.loader, make([]string, len(s.prefixes)), s.home + keyLabels + "." + partition + ".", true}
	for i, prefix := range s.prefixes {
		if in.prefixes[i] = in.home; prefix != s.home {
			in.prefixes[i] = prefix + in.home[len(s.home):]
		}
	}
	return in
}

// find returns the source of a key: the one that is set, or else the one at home.
func (s scope) find(name string) Source {
	if asked := s.keys.config.Asked; asked != nil {
		asked(s.home + name)
	}
	if !s.keys.endings[endingOf(name, s.partitioned)] {
		return Source{Key: s.home + name} // spares a large tree most of its look-ups
	}
	var key string
	for _, prefix := range s.prefixes {
		key = prefix + name
		if p, ok := s.keys.config.Lookup(key); ok {
			return sourceOf(p)
		}
	}
	if s.home != s.prefixes[len(s.prefixes)-1] {
		key = s.home + name
	}
	return Source{Key: key}
}

// inherit reads a key with get, or falls back on another setting. An unwritten
// fallback takes this key as its source, as the nearest place to change it.
func inherit[T any](s scope, name string, fallback Setting[T], get func(key string, fallback T) T) Setting[T] {
	source := s.find(name)
	switch {
	case !source.IsDefault():
		return Setting[T]{get(source.Key, fallback.Value), source}
	case fallback.Source.IsDefault():
		return Setting[T]{fallback.Value, source}
	}
	return fallback
}

// parsed adapts a parser to inherit.
func parsed[T any](l *loader, parse func(string) (T, error)) func(string, T) T {
	return func(key string, fallback T) T { return conf.Get(l.Reader, key, fallback, parse) }
}

func unwritten[T any](value T) Setting[T] { return Setting[T]{Value: value} }

func (s scope) text(name, fallback string) Setting[string] {
	return inherit(s, name, unwritten(fallback), s.String)
}

func (s scope) flag(name string, fallback bool) Setting[bool] {
	return inherit(s, name, unwritten(fallback), s.Bool)
}

func (s scope) integer(name string, fallback Setting[int], least int) Setting[int] {
	return inherit(s, name, fallback, func(key string, fallback int) int { return s.IntIn(key, fallback, least, math.MaxInt32) })
}

func (s scope) priority(name string) Setting[int32] {
	return inherit(s, name, unwritten[int32](0), func(key string, _ int32) int32 { return int32(s.Int(key, 0)) })
}

// fraction reads a number from 0 to 1.
func (s scope) fraction(name string, fallback float64) float64 {
	f := inherit(s, name, unwritten(fallback), s.Float)
	if f.Value < 0 || f.Value > 1 {
		s.Report(f.Source.errorf("%s is not a fraction; write a number from 0 to 1, such as %s", number(f.Value), number(fallback)))
	}
	return f.Value
}

// keyIndex finds the keys whose names hold a label or a user, by the prefix before it.
type keyIndex struct {
	config  *conf.Config
	labels  map[string][]string
	weights map[string][]string
	endings map[ending]bool // of all keys
	// hardLimits holds the rest of each such key.
	hardLimits   map[string][]string
	limitsGroups bool
	partitions   map[string]bool // all of labels
}

// ending is the last part of a key, and whether a label must come before it.
type ending struct {
	part        string
	partitioned bool
}

func endingOf(key string, partitioned bool) ending {
	return ending{key[strings.LastIndexByte(key, '.')+1:], partitioned}
}

func indexKeys(config *conf.Config) *keyIndex {
	index := &keyIndex{
		config: config, labels: map[string][]string{}, weights: map[string][]string{}, endings: map[ending]bool{},
		hardLimits: map[string][]string{}, partitions: map[string]bool{},
	}
	for p := range config.All() {
		index.endings[endingOf(p.Key, false)] = true
		if index.indexHardLimit(p.Key) {
			continue // it gives the queue no part of a partition
		}
		if prefix, rest, ok := cutAt(p.Key, "."+keyUserSettings+"."); ok {
			if user, ok := strings.CutSuffix(rest, ".weight"); ok {
				index.weights[prefix] = append(index.weights[prefix], user)
			}
		} else if prefix, rest, ok := cutAt(p.Key, "."+keyLabels+"."); ok {
			if label, _, ok := strings.Cut(rest, "."); ok && label != "" {
				index.endings[endingOf(p.Key, true)], index.partitions[label] = true, true
				// One copy of each label keeps the many comparisons of them in the cache.
				index.labels[prefix] = append(index.labels[prefix], unique.Make(label).Value())
			}
		}
	}
	return index
}

// cutAt is strings.Cut for a separator in dots, keeping the first dot with the prefix.
func cutAt(key, separator string) (prefix, rest string, found bool) {
	prefix, rest, found = strings.Cut(key, separator)
	if found {
		prefix = key[:len(prefix)+1]
	}
	return prefix, rest, found
}

// named returns the sorted labels or users that the scope's keys name.
func (s scope) named(index map[string][]string) []string {
	var names []string
	for _, prefix := range s.prefixes {
		names = append(names, index[prefix]...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

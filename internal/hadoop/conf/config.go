// Package conf reads and writes Hadoop's configuration XML.
//
// A [Config] holds properties as they were written, each with its file and
// line. A [Reader] turns them into typed values, collects every [Problem] on
// the way, and remembers which keys nobody asked for.
package conf

import (
	"iter"
	"maps"
	"slices"
	"strconv"
)

// Source is where a property was written. It is zero for a default.
type Source struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

// String gives "file:line", leaving out what is unknown.
func (s Source) String() string {
	if s.Line == 0 {
		return s.File
	}
	return s.File + ":" + strconv.Itoa(s.Line)
}

// Property is one setting. As read, its value is neither trimmed nor expanded.
type Property struct {
	Key   string `json:"key"`
	Value string `json:"value"`
	Final bool   `json:"final,omitempty"`
	// Written is the text that Value came from, if its ${...} have been expanded for good.
	Written string `json:"written,omitempty"`
	Source
}

// Config is a set of properties, in the order in which they first appeared.
// The zero value is empty. Any number of goroutines may read one that no
// goroutine changes.
type Config struct {
	// Variables binds names such as "env.HOME" and "user.name" in ${...}.
	// [Load] sets it to [ProcessVariables]; when it is nil, a value can refer
	// only to other properties.
	Variables func(name string) (string, bool)
	// Asked, if set, hears of each key that is read, whether or not it has a
	// value. That is how a test finds the keys that the manual must list.
	Asked func(key string)

	properties []Property
	index      map[string]int
}

// New returns a Config of the given properties. The last of a key wins.
func New(properties ...Property) *Config {
	c := &Config{}
	c.reserve(len(properties))
	for _, p := range properties {
		c.Put(p)
	}
	return c
}

// reserve makes room for n properties in an empty Config.
func (c *Config) reserve(n int) {
	c.properties, c.index = make([]Property, 0, n), make(map[string]int, n)
}

// FromMap returns a Config of values with no source, sorted by key.
func FromMap(values map[string]string) *Config {
	c := New()
	for _, key := range slices.Sorted(maps.Keys(values)) {
		c.Set(key, values[key])
	}
	return c
}

// Len returns the number of properties.
func (c *Config) Len() int { return len(c.properties) }

// All yields the properties in order.
func (c *Config) All() iter.Seq[Property] { return slices.Values(c.properties) }

// Lookup returns a property as it was written.
func (c *Config) Lookup(key string) (Property, bool) {
	i, ok := c.index[key]
	if !ok {
		return Property{}, false
	}
	return c.properties[i], true
}

// Set gives a key a value with no source.
func (c *Config) Set(key, value string) { c.Put(Property{Key: key, Value: value}) }

// Put adds a property, or replaces the one of its key even if that is final.
func (c *Config) Put(p Property) {
	if i, ok := c.index[p.Key]; ok {
		c.properties[i] = p
		return
	}
	if c.index == nil {
		c.index = map[string]int{}
	}
	c.index[p.Key] = len(c.properties)
	c.properties = append(c.properties, p)
}

// Delete removes keys, in one pass over the Config.
func (c *Config) Delete(keys ...string) {
	for _, key := range keys {
		delete(c.index, key)
	}
	c.DeleteFunc(func(p Property) bool {
		_, kept := c.index[p.Key]
		return !kept
	})
}

// DeleteFunc removes the properties for which drop is true.
func (c *Config) DeleteFunc(drop func(Property) bool) {
	c.properties = slices.DeleteFunc(c.properties, drop)
	clear(c.index)
	for i, p := range c.properties {
		c.index[p.Key] = i
	}
}

// Clone returns a copy that can be changed on its own.
func (c *Config) Clone() *Config {
	return &Config{Variables: c.Variables, Asked: c.Asked, properties: slices.Clone(c.properties), index: maps.Clone(c.index)}
}

// Merge lays over on top of c, as Hadoop layers its files: a later property
// wins unless the earlier one is final, which gets a warning.
func (c *Config) Merge(over *Config) Problems {
	var problems Problems
	for _, p := range over.properties {
		problems = append(problems, c.override(p)...)
	}
	if c.Variables == nil {
		c.Variables = over.Variables
	}
	return problems
}

func (c *Config) override(p Property) Problems {
	old, ok := c.Lookup(p.Key)
	switch {
	case !ok || !old.Final:
		c.Put(p)
	case old.Value != p.Value:
		return Problems{p.Warnf("is ignored, because it is marked final at %s", old.Source)}
	}
	return nil
}

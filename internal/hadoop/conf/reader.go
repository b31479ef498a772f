package conf

import (
	"math"
	"strings"
	"time"
)

// Reader gives typed values from a Config, which must not change meanwhile.
//
// Each getter expands ${...}, trims the value unless it says otherwise, and
// marks the key as read. A bad value adds a problem and gives the default, so
// that one pass finds everything. A Reader belongs to one goroutine.
type Reader struct {
	config   *Config
	read     []bool
	problems Problems
	expanded int
}

// NewReader returns a Reader that has read nothing.
func NewReader(c *Config) *Reader {
	return &Reader{config: c, read: make([]bool, c.Len())}
}

// Config returns what r reads.
func (r *Reader) Config() *Config { return r.config }

// Problems returns what has gone wrong so far.
func (r *Reader) Problems() Problems { return r.problems }

// Report adds problems.
func (r *Reader) Report(problems ...Problem) { r.problems = append(r.problems, problems...) }

// Errorf adds an error at the place where key is set, if it is.
func (r *Reader) Errorf(key, format string, args ...any) { r.Report(r.at(key).Errorf(format, args...)) }

// Warnf adds a warning at the place where key is set, if it is.
func (r *Reader) Warnf(key, format string, args ...any) { r.Report(r.at(key).Warnf(format, args...)) }

func (r *Reader) at(key string) Property { return Property{Key: key, Source: r.Source(key)} }

// Source returns where key is set.
func (r *Reader) Source(key string) Source {
	p, _ := r.config.Lookup(key)
	return p.Source
}

// Has reports whether key is set. It does not count as reading it.
func (r *Reader) Has(key string) bool {
	_, ok := r.config.index[key]
	return ok
}

// Keys returns the keys with a prefix, in order. It does not count as reading them.
func (r *Reader) Keys(prefix string) []string {
	var keys []string
	for _, p := range r.config.properties {
		if strings.HasPrefix(p.Key, prefix) {
			keys = append(keys, p.Key)
		}
	}
	return keys
}

// MarkRead keeps keys out of [Reader.Unread].
func (r *Reader) MarkRead(keys ...string) {
	for _, key := range keys {
		r.take(key)
	}
}

// Unread returns the properties that no getter or ${...} has asked for.
func (r *Reader) Unread() []Property {
	var unread []Property
	for i, p := range r.config.properties {
		if !r.read[i] {
			unread = append(unread, p)
		}
	}
	return unread
}

func (r *Reader) take(key string) (Property, bool) {
	if r.config.Asked != nil {
		r.config.Asked(key)
	}
	i, ok := r.config.index[key]
	if !ok {
		return Property{}, false
	}
	r.read[i] = true
	return r.config.properties[i], true
}

// Untrimmed returns a property with its spaces, which matter in an ACL.
func (r *Reader) Untrimmed(key string) (Property, bool) {
	p, ok := r.take(key)
	if !ok {
		return p, false
	}
	var err error
	if p.Value, err = r.expand(p.Value); err != nil {
		r.Report(p.Errorf("%v", err))
	}
	return p, true
}

// Lookup returns a property, if it is set.
func (r *Reader) Lookup(key string) (Property, bool) {
	p, ok := r.Untrimmed(key)
	p.Value = strings.TrimSpace(p.Value)
	return p, ok
}

// Get returns what parse makes of a key's value. The error of parse becomes
// the message of a problem.
func Get[T any](r *Reader, key string, fallback T, parse func(string) (T, error)) T {
	p, ok := r.Lookup(key)
	if !ok {
		return fallback
	}
	value, err := parse(p.Value)
	if err != nil {
		r.Report(p.Errorf("%v", err))
		return fallback
	}
	return value
}

// String returns text.
func (r *Reader) String(key, fallback string) string {
	if p, ok := r.Lookup(key); ok {
		return p.Value
	}
	return fallback
}

// Strings returns a list, as [SplitList] reads it.
func (r *Reader) Strings(key string, fallback ...string) []string {
	if p, ok := r.Lookup(key); ok {
		return SplitList(p.Value)
	}
	return fallback
}

// Bool returns true or false, written in any case. Anything else gives the
// default, as in Hadoop, and a warning.
func (r *Reader) Bool(key string, fallback bool) bool {
	p, ok := r.Lookup(key)
	switch {
	case strings.EqualFold(p.Value, "true"):
		return true
	case strings.EqualFold(p.Value, "false"):
		return false
	case ok:
		r.Report(p.Warnf("%q is neither true nor false, so the default, %t, applies", p.Value, fallback))
	}
	return fallback
}

// Enum returns one of choices, which the value may spell in any case.
func (r *Reader) Enum(key, fallback string, choices ...string) string {
	return Get(r, key, fallback, func(s string) (string, error) { return parseChoice(s, choices) })
}

// Int returns a whole number that fits Java's int.
func (r *Reader) Int(key string, fallback int) int {
	return r.IntIn(key, fallback, math.MinInt32, math.MaxInt32)
}

// IntIn returns a whole number from least to most.
func (r *Reader) IntIn(key string, fallback, least, most int) int {
	return int(r.Int64In(key, int64(fallback), int64(least), int64(most)))
}

// Int64 returns a whole number.
func (r *Reader) Int64(key string, fallback int64) int64 {
	return r.Int64In(key, fallback, math.MinInt64, math.MaxInt64)
}

// Int64In returns a whole number from least to most.
func (r *Reader) Int64In(key string, fallback, least, most int64) int64 {
	return Get(r, key, fallback, func(s string) (int64, error) { return parseInt(s, least, most) })
}

// Float returns a finite number.
func (r *Reader) Float(key string, fallback float64) float64 {
	return Get(r, key, fallback, parseFloat)
}

// Duration returns a length of time. A bare number counts in unit; Hadoop's
// suffixes (ns, us, ms, s, m, h, d) are read too. It may be negative, which
// many of Hadoop's keys use for "off".
func (r *Reader) Duration(key string, fallback, unit time.Duration) time.Duration {
	return Get(r, key, fallback, func(s string) (time.Duration, error) { return parseDuration(s, unit) })
}

// Interval is like [Reader.Duration], for a time that must be above zero.
func (r *Reader) Interval(key string, fallback, unit time.Duration) time.Duration {
	d := r.Duration(key, fallback, unit)
	if d <= 0 && r.Has(key) {
		r.Errorf(key, "must be above zero, not %d", d/unit)
		return fallback
	}
	return d
}

package policy

import (
	"strings"

	"heddle/internal/hadoop/conf"
)

// Source says where a value was written. For a default, File is empty and Key
// is the key that would set it.
type Source struct {
	File string `json:"file"`
	Line int    `json:"line"`
	Key  string `json:"key"`
}

func sourceOf(p conf.Property) Source {
	if p.File == "" {
		return Source{File: "built-in", Key: p.Key}
	}
	return Source{File: p.File, Line: p.Line, Key: p.Key}
}

// IsDefault reports whether nobody wrote the value.
func (s Source) IsDefault() bool { return s.File == "" }

// Where returns "file:line", just the file if there is no line, or "default".
func (s Source) Where() string {
	if s.IsDefault() {
		return "default"
	}
	return conf.Source{File: s.File, Line: s.Line}.String()
}

// ShortKey returns the key without Prefix, as messages give it.
func (s Source) ShortKey() string { return strings.TrimPrefix(s.Key, Prefix) }

// near gives a default the file and line of another source.
func (s Source) near(other Source) Source {
	if s.IsDefault() {
		s.File, s.Line = other.File, other.Line
	}
	return s
}

func (s Source) errorf(format string, args ...any) conf.Problem {
	return s.property().Errorf(format, args...)
}

func (s Source) warnf(format string, args ...any) conf.Problem {
	return s.property().Warnf(format, args...)
}

func (s Source) property() conf.Property {
	return conf.Property{Key: s.Key, Source: conf.Source{File: s.File, Line: s.Line}}
}

// Setting is a value and its source.
type Setting[T any] struct {
	Value  T
	Source Source
}

// Problems are the findings about a policy. Their Err is nil unless one is an error.
type Problems = conf.Problems

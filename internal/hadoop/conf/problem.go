package conf

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Severity says whether a problem stops a configuration from being used.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Problem is something wrong with a configuration. Its JSON is the one that
// `heddle check --json` prints.
type Problem struct {
	Severity Severity `json:"severity"`
	File     string   `json:"file"`
	Line     int      `json:"line"`
	Key      string   `json:"key"`
	Message  string   `json:"message"`
}

// Errorf returns an error about p.
func (p Property) Errorf(format string, args ...any) Problem {
	return Problem{Error, p.File, p.Line, p.Key, fmt.Sprintf(format, args...)}
}

// Warnf returns a warning about p.
func (p Property) Warnf(format string, args ...any) Problem {
	return Problem{Warning, p.File, p.Line, p.Key, fmt.Sprintf(format, args...)}
}

// String gives "file:line: severity: key: message", leaving out what is unknown.
func (p Problem) String() string {
	parts := []string{Source{p.File, p.Line}.String(), string(p.Severity), p.Key, p.Message}
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ": ")
}

// Problems is a list of problems. As an error it prints one on each line.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// HasErrors reports whether any problem is an error.
func (ps Problems) HasErrors() bool {
	return slices.ContainsFunc(ps, func(p Problem) bool { return p.Severity == Error })
}

// Only returns the problems of one severity.
func (ps Problems) Only(severity Severity) Problems {
	return slices.DeleteFunc(slices.Clone(ps), func(p Problem) bool { return p.Severity != severity })
}

// Err returns the errors as a [Problems], or nil if there are none.
func (ps Problems) Err() error {
	if !ps.HasErrors() {
		return nil
	}
	return ps.Only(Error)
}

// Sorted returns the problems by file and line, without repeats.
func (ps Problems) Sorted() Problems {
	return slices.Compact(slices.SortedFunc(slices.Values(ps), func(a, b Problem) int {
		return cmp.Or(
			cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Key, b.Key),
			cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.Message, b.Message))
	}))
}

// ProblemsOf returns errors as problems: those that they hold, or else one for each.
func ProblemsOf(errs ...error) (problems Problems) {
	for _, err := range errs {
		if joined, ok := err.(interface{ Unwrap() []error }); ok {
			problems = append(problems, ProblemsOf(joined.Unwrap()...)...)
		} else if held, ok := errors.AsType[Problems](err); ok {
			problems = append(problems, held...)
		} else if err != nil {
			problems = append(problems, Problem{Severity: Error, Message: err.Error()})
		}
	}
	return problems
}

package conf

import (
	"fmt"
	"os"
	"os/user"
	"regexp"
	"strings"
)

// Limits on ${...} expansion.
const (
	// MaxSubstitutions is Hadoop's limit on the rounds that one value may take.
	MaxSubstitutions = 20
	// MaxExpansionBytes bounds the text that one Reader may substitute in all.
	MaxExpansionBytes = 64 << 20
)

var reference = regexp.MustCompile(`\$\{[^}$ ]+\}`)

// ProcessVariables binds "env.NAME" to this process's environment, and the
// Java system properties that Hadoop's files commonly use.
func ProcessVariables(name string) (string, bool) {
	if variable, ok := strings.CutPrefix(name, "env."); ok {
		return environment(variable)
	}
	switch name {
	case "user.name":
		if u, err := user.Current(); err == nil {
			return u.Username, true
		}
	case "user.home":
		return os.LookupEnv("HOME")
	case "java.io.tmpdir":
		return os.TempDir(), true
	}
	return "", false
}

// environment reads NAME, NAME-default or NAME:-default, as a shell would.
func environment(variable string) (string, bool) {
	name, fallback, hasFallback := strings.Cut(variable, "-")
	name, orEmpty := strings.CutSuffix(name, ":")
	value, ok := os.LookupEnv(name)
	if hasFallback && (!ok || orEmpty && value == "") {
		return fallback, true
	}
	return value, ok
}

// expand substitutes as Hadoop does: leftmost first, and stopping at a name
// that is unbound or refers to itself.
func (r *Reader) expand(raw string) (string, error) {
	value := raw
	for range MaxSubstitutions {
		if !strings.Contains(value, "${") {
			return value, nil
		}
		at := reference.FindStringIndex(value)
		if at == nil {
			return value, nil
		}
		ref := value[at[0]:at[1]]
		bound, ok := r.variable(ref[2 : len(ref)-1])
		if !ok {
			return value, nil
		}
		if r.expanded += len(bound); r.expanded > MaxExpansionBytes {
			return raw, fmt.Errorf("${...} references expand to more than %d MiB in all", MaxExpansionBytes>>20)
		}
		if strings.Contains(bound, ref) {
			return raw, nil
		}
		value = value[:at[0]] + bound + value[at[1]:]
	}
	return raw, fmt.Errorf("is not fully expanded after %d ${...} substitutions; look for properties that refer to each other",
		MaxSubstitutions)
}

func (r *Reader) variable(name string) (string, bool) {
	if r.config.Variables != nil {
		if value, ok := r.config.Variables(name); ok {
			return value, true
		}
	}
	p, ok := r.take(name)
	return p.Value, ok
}

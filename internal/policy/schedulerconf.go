package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// This file reads the arguments of yarn schedulerconf. Hadoop splits them at
// every comma. Here a comma starts a new key only if what follows is one, so
// lists need no escapes; "\," is still always a literal comma.

// ParseRemovals reads the argument of -remove: "root.a;root.b".
func ParseRemovals(argument string) ([]string, error) {
	var paths []string
	for path := range strings.SplitSeq(argument, ";") {
		if path = strings.TrimSpace(path); path != "" {
			paths = append(paths, path)
		}
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("%q names no queue; write full paths, such as root.a;root.b", argument)
	}
	return paths, nil
}

// ParseQueueChanges reads the argument of -add or -update: "root.a:k=v,k=v;root.b:k=v".
func ParseQueueChanges(argument string) ([]QueueChange, error) {
	entries, err := splitOutside(argument, ';')
	if err != nil {
		return nil, err
	}
	var changes []QueueChange
	for _, entry := range entries {
		if strings.TrimSpace(entry) == "" {
			continue
		}
		path, pairs, _ := strings.Cut(entry, ":")
		if path = strings.TrimSpace(path); path == "" || strings.ContainsAny(path, "=,") {
			return nil, fmt.Errorf("%q does not start with a queue; write QUEUE:KEY=VALUE, such as root.a:capacity=50", entry)
		}
		set, err := parsePairs(pairs, isQueueKey)
		if err != nil {
			return nil, err
		}
		changes = append(changes, QueueChange{path, set})
	}
	if len(changes) == 0 {
		return nil, fmt.Errorf("%q names no queue; write QUEUE:KEY=VALUE, such as root.a:capacity=50", argument)
	}
	return changes, nil
}

// ParseGlobalChanges reads the argument of -global: "k=v,k=v", with full keys.
func ParseGlobalChanges(argument string) ([]KeyValue, error) {
	set, err := parsePairs(argument, isFullKey)
	if err == nil && len(set) == 0 {
		err = fmt.Errorf("%q sets nothing; write KEY=VALUE, such as %s%s=5000", argument, Prefix, keyMaxApplications)
	}
	return set, err
}

var keyShape = regexp.MustCompile(`^[^\s=:,"{}\[\]\\]+$`)

func isQueueKey(name string) bool {
	_, plain, _ := plainName(name)
	_, ineffective := whyIneffective(plain)
	return keyShape.MatchString(name) && (ineffective || slices.Contains(queueKeys, plain) || strings.HasPrefix(plain, keyUserSettings+"."))
}

func isFullKey(name string) bool {
	return keyShape.MatchString(name) && strings.HasPrefix(name, "yarn.") && !strings.HasPrefix(name, "yarn.io/")
}

// takesList reports whether a key's value may have commas between bare words.
func takesList(key string) bool {
	name := key[strings.LastIndexByte(key, '.')+1:]
	return strings.HasPrefix(name, "acl_") || strings.HasSuffix(name, "-mappings") ||
		slices.Contains([]string{keyQueues, keyLabels, "app-name", "names", "policies"}, name)
}

// takesResources reports whether a pair is in the middle of a list of name=amount.
func takesResources(pair string) bool {
	key, value, _ := strings.Cut(pair, "=")
	key = strings.TrimSpace(key)
	return (strings.HasSuffix(key, keyCapacity) || strings.HasSuffix(key, keyMaxAllocation)) &&
		strings.Contains(value, "=") && !strings.Contains(value, "]")
}

func parsePairs(text string, isKey func(string) bool) ([]KeyValue, error) {
	segments, err := splitOutside(text, ',')
	if err != nil {
		return nil, err
	}
	var pairs [][]string // the segments of each
	for _, segment := range segments {
		if strings.TrimSpace(segment) == "" {
			continue
		}
		continues := false
		if len(pairs) > 0 {
			if continues, err = continuesPair(pairs[len(pairs)-1][0], segment, isKey); err != nil {
				return nil, err
			}
		}
		if continues {
			pairs[len(pairs)-1] = append(pairs[len(pairs)-1], segment)
		} else {
			pairs = append(pairs, []string{segment})
		}
	}
	set := make([]KeyValue, len(pairs))
	for i, pair := range pairs {
		key, value, _ := strings.Cut(strings.Join(pair, ","), "=")
		if set[i].Key = strings.TrimSpace(key); !keyShape.MatchString(set[i].Key) {
			return nil, fmt.Errorf("%q is not a key; write KEY=VALUE, or KEY= to delete one", set[i].Key)
		}
		if value != "" {
			set[i].Value = new(unescape.Replace(value))
		}
	}
	return set, nil
}

// continuesPair decides whether the segment after a comma belongs to the value
// of the pair that starts with previous.
func continuesPair(previous, segment string, isKey func(string) bool) (bool, error) {
	previousKey, value, _ := strings.Cut(previous, "=")
	name, _, assigns := strings.Cut(segment, "=")
	name = strings.TrimSpace(name)
	switch {
	case value == "":
		return false, nil
	case assigns:
		return !isKey(name) && (takesResources(previous) || !keyShape.MatchString(name)), nil
	case !isKey(name):
		return true, nil
	case takesList(strings.TrimSpace(previousKey)):
		// Hadoop takes a bare key as a deletion.
		return false, fmt.Errorf(`the comma before %q has two readings; write \,%[1]s to make it part of %s, or ,%[1]s= to delete that key`,
			name, strings.TrimSpace(previousKey))
	}
	return false, nil
}

var unescape = strings.NewReplacer(`\,`, ",", `\;`, ";", `\=`, "=", `\:`, ":", `\\`, `\`)

// splitOutside splits at each separator that is neither escaped nor inside brackets or braces.
func splitOutside(text string, separator byte) ([]string, error) {
	var parts []string
	depth, start, quoted := 0, 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"' && depth > 0:
			quoted = !quoted
		case quoted:
		case c == '[' || c == '{':
			depth++
		case (c == ']' || c == '}') && depth > 0:
			depth--
		case c == separator && depth == 0:
			parts, start = append(parts, text[start:i]), i+1
		}
	}
	if depth > 0 {
		return nil, fmt.Errorf("%.200q opens a bracket that it does not close", text[start:])
	}
	return append(parts, text[start:]), nil
}

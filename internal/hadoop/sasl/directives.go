package sasl

import (
	"errors"
	"fmt"
	"strings"
)

// maxDirectives is RFC 2831's bound on a response, in bytes.
const maxDirectives = 4096

// parseDirectives reads name=value pairs separated by commas. A value in
// quotes can hold commas, and characters escaped with a backslash.
func parseDirectives(data []byte) (map[string]string, error) {
	if len(data) > maxDirectives {
		return nil, fmt.Errorf("DIGEST-MD5: a message of %d bytes is above the limit of %d", len(data), maxDirectives)
	}
	directives := map[string]string{}
	for rest := string(data); ; {
		if rest = strings.TrimLeft(rest, ", \t\r\n"); rest == "" {
			return directives, nil
		}
		name, value, ok := strings.Cut(rest, "=")
		if ok {
			value, rest, ok = cutValue(strings.TrimLeft(value, " \t"))
		}
		name = strings.ToLower(strings.TrimSpace(name))
		if _, repeated := directives[name]; !ok || repeated {
			return nil, errors.New("DIGEST-MD5: a message is not a list of distinct name=value pairs")
		}
		directives[name] = value
	}
}

func cutValue(text string) (value, rest string, ok bool) {
	if !strings.HasPrefix(text, `"`) {
		value, rest, _ = strings.Cut(text, ",")
		return strings.TrimSpace(value), rest, true
	}
	var unquoted []byte
	for i := 1; i < len(text); i++ {
		if text[i] == '"' {
			return string(unquoted), text[i+1:], true
		}
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		unquoted = append(unquoted, text[i])
	}
	return "", "", false
}

func splitList(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ' ' })
}

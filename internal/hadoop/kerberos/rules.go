package kerberos

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Rules turn principals into user names, as hadoop.security.auth_to_local says.
type Rules struct {
	rules []rule
	// KeepForeign is the mechanism "mit": a name may keep its / and @, and a
	// principal that no rule matches is its own name.
	KeepForeign bool
}

type rule struct {
	components  int // 0 for DEFAULT
	format      string
	match, from *regexp.Regexp
	to          string
	all, lower  bool
}

var (
	ruleSyntax = regexp.MustCompile(`^(?:DEFAULT|RULE:\[([12]):([^\]]*)\](?:\(([^)]*)\))?(?:s/([^/]*)/([^/]*)/(g)?)?)/?(L)?`)
	parameter  = regexp.MustCompile(`\$\d*`)
	// A replacement in Java has escapes, and groups that end at their last digit.
	replacementPart = regexp.MustCompile(`\\.|\$\d`)
)

// ParseRules reads rules that are separated by white space.
func ParseRules(text string) (Rules, error) {
	var rules Rules
	for text = strings.TrimSpace(text); text != ""; {
		parts := ruleSyntax.FindStringSubmatch(text)
		if parts == nil {
			return Rules{}, fmt.Errorf("%q is not DEFAULT or a rule such as RULE:[2:$1@$0](rm@EXAMPLE.COM)s/.*/yarn/", strings.Fields(text)[0])
		}
		r, err := newRule(parts)
		if err != nil {
			return Rules{}, fmt.Errorf("%s: %w", parts[0], err)
		}
		rules.rules, text = append(rules.rules, r), strings.TrimSpace(text[len(parts[0]):])
	}
	return rules, nil
}

func newRule(parts []string) (r rule, err error) {
	if parts[1] == "" {
		return rule{}, nil
	}
	r = rule{components: int(parts[1][0] - '0'), format: parts[2], all: parts[6] != "", lower: parts[7] != ""}
	for _, reference := range parameter.FindAllString(r.format, -1) {
		if n, err := strconv.Atoi(reference[1:]); err != nil || n > r.components {
			return rule{}, fmt.Errorf("%s is not from $0 to $%d", reference, r.components)
		}
	}
	if parts[3] != "" {
		if r.match, err = regexp.Compile("^(?:" + parts[3] + ")$"); err != nil {
			return rule{}, err
		}
	}
	if parts[4] != "" {
		r.from, err = regexp.Compile(parts[4])
	}
	r.to = replacementPart.ReplaceAllStringFunc(parts[5], func(part string) string {
		if part[0] == '$' {
			return "${" + part[1:] + "}"
		}
		return strings.ReplaceAll(part[1:], "$", "$$")
	})
	return r, err
}

// LocalName returns the user for a name. One with no realm or host is already a user.
func (rs Rules) LocalName(name, defaultRealm string) (string, error) {
	if !strings.ContainsAny(name, "/@") {
		return name, nil
	}
	p, err := ParsePrincipal(name)
	if err != nil {
		return "", err
	}
	for _, r := range rs.rules {
		if user, applies := r.apply(p, defaultRealm); !applies {
			continue
		} else if user == "" || strings.ContainsAny(user, "/@") && !rs.KeepForeign {
			return "", fmt.Errorf("hadoop.security.auth_to_local turns %s into %q, which is not a user name", name, user)
		} else {
			return user, nil
		}
	}
	if rs.KeepForeign {
		return name, nil
	}
	return "", fmt.Errorf("no rule of hadoop.security.auth_to_local applies to %s", name)
}

func (r rule) apply(p Principal, defaultRealm string) (string, bool) {
	if r.components == 0 {
		return p.Service, p.Realm == defaultRealm
	}
	if (p.Host == "") != (r.components == 1) {
		return "", false
	}
	name := parameter.ReplaceAllStringFunc(r.format, func(reference string) string {
		n, _ := strconv.Atoi(reference[1:]) // checked by newRule
		return []string{p.Realm, p.Service, p.Host}[n]
	})
	if r.match != nil && !r.match.MatchString(name) {
		return "", false
	}
	name = r.substitute(name)
	if r.lower {
		name = strings.ToLower(name)
	}
	return name, true
}

func (r rule) substitute(name string) string {
	if r.from == nil {
		return name
	}
	if r.all {
		return r.from.ReplaceAllString(name, r.to)
	}
	at := r.from.FindStringSubmatchIndex(name)
	if at == nil {
		return name
	}
	return name[:at[0]] + string(r.from.ExpandString(nil, r.to, name, at)) + name[at[1]:]
}

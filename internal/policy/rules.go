package policy

import (
	"fmt"
	"slices"
	"strings"
)

// MaxRules bounds the placement rules of a policy.
const MaxRules = 1_000_000

// ruleList is the rules of one property, and the text that they came from.
type ruleList struct {
	text  string
	rules []Rule
}

// placement holds the rules, indexed so that an application meets only those that match it.
type placement struct {
	rules    []Rule
	json     *ruleList // nil for the legacy format
	override bool
	// first is the earliest rule with a matcher, and next[i] the one after rule i
	// with the same matcher, or 0 for none.
	first [byName + 1]map[string]int
	next  []int
}

// Rules returns the placement rules in order. Do not change them.
func (g *Globals) Rules() []Rule { return g.placement.rules }

// NeedsGroups reports whether ACLs, placement or limits can depend on a user's groups,
// so that a caller may skip looking them up.
func (g *Globals) NeedsGroups() bool {
	return g.ACLsEnabled || len(g.placement.rules) > 0 || g.LimitsGroups()
}

func (l *loader) readPlacement(p *Policy, known *ruleList) *placement {
	pl := &placement{override: l.Bool(keyMappingOverride, false)}
	unused := []string{keyRuleJSON, keyRuleJSONFile}
	format := l.Enum(keyRuleFormat, "legacy", "legacy", "json")
	if format == "json" {
		unused = []string{keyMappings, keyNameMappings}
	}
	pl.rules, pl.json = l.readRules(format == "json", known)
	for _, key := range unused {
		if l.String(key, "") != "" {
			l.Warnf(key, "has no effect while %s is %s; change the format, or delete this key", strings.TrimPrefix(keyRuleFormat, Prefix), format)
		}
	}
	if len(pl.rules) > MaxRules {
		l.Errorf(pl.rules[0].Format.Key(), "has more than the limit of %d rules; use variables such as %%user to merge them", MaxRules)
		return pl
	}
	pl.index()
	l.checkRules(p, pl.rules)
	return pl
}

func (l *loader) readRules(json bool, known *ruleList) ([]Rule, *ruleList) {
	if json {
		list := l.readJSONRules(known)
		return list.rules, list
	}
	return l.readLegacyRules(l.readLegacyRules(nil, keyMappings, parseUserRule), keyNameMappings, parseNameRule), nil
}

// mostRuleProblems keeps one mistake in a long list from burying the rest.
const mostRuleProblems = 20

func (l *loader) ruleErrorf(key, format string, args ...any) {
	if l.ruleProblems++; l.ruleProblems <= mostRuleProblems {
		l.Errorf(key, format, args...)
	} else if l.ruleProblems == mostRuleProblems+1 {
		l.Errorf(key, "more rules have errors; fix the first %d and check again", mostRuleProblems)
	}
}

func (l *loader) readLegacyRules(rules []Rule, key string, parse func(string) (Rule, error)) []Rule {
	text := l.String(key, "")
	rules = slices.Grow(rules, min(strings.Count(text, ","), MaxRules)+1)
	for entry := range strings.SplitSeq(strings.ReplaceAll(text, "\n", ","), ",") {
		if entry = strings.TrimSpace(entry); entry == "" || len(rules) > MaxRules {
			continue
		}
		if r, err := parse(entry); err != nil {
			l.ruleErrorf(key, "%v", err)
		} else {
			rules = append(rules, r)
		}
	}
	return rules
}

func (l *loader) readJSONRules(known *ruleList) *ruleList {
	list := &ruleList{text: l.String(keyRuleJSON, "")}
	file := l.String(keyRuleJSONFile, "")
	switch {
	case list.text == "" && file != "":
		l.Errorf(keyRuleJSONFile, "a file of rules is read only with capacity-scheduler.xml; send the rules in %s", keyRuleJSON)
	case list.text == "":
		l.Warnf(keyRuleFormat, "is json, but there are no rules; set %s", strings.TrimPrefix(keyRuleJSON, Prefix))
	case known != nil && known.text == list.text:
		return known
	default:
		list.rules = l.parseJSONRules(list.text)
	}
	return list
}

func (l *loader) parseJSONRules(text string) []Rule {
	var document struct {
		Rules []jsonRule `json:"rules"`
	}
	if err := decodeJSON(text, &document); err != nil {
		l.Errorf(keyRuleJSON, `%v; write {"rules": [...]}`, err)
		return nil
	}
	rules := make([]Rule, 0, len(document.Rules))
	for _, j := range document.Rules {
		r, err := j.rule()
		if err != nil {
			l.ruleErrorf(keyRuleJSON, "%v", err)
			continue
		}
		if j.Type == "application" && j.Matches == wildcard {
			l.Warnf(keyRuleJSON, "heddle lets * match every application name, while Hadoop takes it literally; the type user does so in both")
		}
		rules = append(rules, r)
	}
	return rules
}

func (pl *placement) index() {
	var counts [len(pl.first)]int
	for i := range pl.rules {
		counts[pl.rules[i].match.subject]++
	}
	for subject, n := range counts {
		pl.first[subject] = make(map[string]int, n)
	}
	pl.next = make([]int, len(pl.rules))
	for i := len(pl.rules) - 1; i >= 0; i-- {
		key := pl.rules[i].match
		if strings.HasPrefix(key.name, "%") && slices.Contains(variables, key.name) {
			key = matcher{} // known only once there is an application
		}
		first := pl.first[key.subject]
		pl.next[i], first[key.name] = first[key.name], i
	}
}

func (l *loader) checkRules(p *Policy, rules []Rule) {
	for i := range rules {
		r := &rules[i]
		if r.action != place {
			continue
		}
		if err := p.checkTarget(r.target); err != nil {
			l.ruleErrorf(r.Format.Key(), "the rule %.300s cannot place anything: %v", r.Text, err)
		}
	}
}

// checkTarget refuses a target that is wrong whatever its variables stand for.
func (p *Policy) checkTarget(target string) error {
	var parts []string
	if strings.Contains(target, "%") {
		parts = strings.Split(target, ".")
	}
	fixed := slices.IndexFunc(parts, func(part string) bool { return slices.Contains(variables, part) })
	if fixed == 0 {
		return nil
	}
	if fixed < 0 {
		_, err := p.resolve(target, true)
		return err
	}
	path, err := p.fullPath(strings.Join(parts[:fixed], "."))
	if err != nil {
		return err
	}
	q := p.Queue(path)
	if q == nil {
		return p.checkCreatable(path)
	}
	if q.Leaf {
		return fmt.Errorf("%s is a leaf and has no queues below it; turn on %s for it", path, keyV2Enabled)
	}
	return nil
}

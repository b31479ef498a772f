package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"heddle/internal/hadoop/conf"
)

// MappingOp is what a MappingChange does.
type MappingOp string

// The operations on placement rules.
const (
	AddMappings    MappingOp = "add"
	RemoveMappings MappingOp = "remove"
	UpdateMappings MappingOp = "update"
)

// MappingChange edits placement rules, and leaves the others as they are then.
// Each element of Rules and With is one rule or several, as ParseRules reads them.
type MappingChange struct {
	Op    MappingOp `json:"op"`
	Rules []string  `json:"rules"`
	// With has, for an update, the replacement of each of Rules.
	With []string `json:"with,omitempty"`
	// Position is where, counting from 1 in Policy.Rules, the first added rule
	// goes. 0 is the end of the rules of its format.
	Position int `json:"position,omitempty"`
}

// The text around and between JSON rules, which are written one to a line.
const (
	jsonOpen      = "{\"rules\": [\n"
	jsonSeparator = ",\n"
	jsonClose     = "\n]}"
)

// ruleEditor holds the rules while a change's mappings are applied.
type ruleEditor struct {
	rules   []Rule
	json    bool
	touched map[RuleFormat]bool
	added   []Rule
}

func (e *editor) editMappings(changes []MappingChange) {
	if len(changes) == 0 {
		return
	}
	r := e.currentRules()
	for _, c := range changes {
		if err := r.apply(c); err != nil {
			e.fail("", "cannot %s mappings: %v", c.Op, err)
		}
	}
	for _, format := range []RuleFormat{UserRule, NameRule, JSONRule} {
		if r.touched[format] {
			e.writeRules(format, r.rules)
		}
	}
	if r.json != strings.EqualFold(e.value(keyRuleFormat), "json") {
		format := map[bool]string{false: "legacy", true: "json"}[r.json]
		e.set(keyRuleFormat, &format)
	}
	e.problems = append(e.problems, r.unreachable()...)
}

// currentRules reuses the policy's rules unless the same change replaced a whole list.
func (e *editor) currentRules() *ruleEditor {
	r := &ruleEditor{json: strings.EqualFold(e.value(keyRuleFormat), "json"), touched: map[RuleFormat]bool{}}
	lists, same := &conf.Config{}, true
	for _, key := range []string{keyRuleFormat, keyMappings, keyNameMappings, keyRuleJSON} {
		old, _ := e.keys.config.Lookup(key)
		lists.Set(key, e.value(key))
		same = same && strings.TrimSpace(old.Value) == e.value(key)
	}
	if same {
		r.rules = append(make([]Rule, 0, len(e.Rules())+1), e.Rules()...)
		return r
	}
	l := &loader{Reader: conf.NewReader(lists)}
	r.rules, _ = l.readRules(r.json, nil)
	e.problems = append(e.problems, l.Problems().Only(conf.Error)...)
	return r
}

func (e *editor) writeRules(format RuleFormat, rules []Rule) {
	texts := make([]string, 0, len(rules))
	for i := range rules {
		if rules[i].Format == format {
			texts = append(texts, rules[i].Text)
		}
	}
	if format != JSONRule {
		e.setList(format.Key(), texts)
		return
	}
	e.known = &ruleList{jsonOpen + strings.Join(texts, jsonSeparator) + jsonClose, rules}
	e.set(keyRuleJSON, &e.known.text)
}

func (r *ruleEditor) apply(c MappingChange) error {
	rules, err := r.parse(c.Rules)
	if err != nil {
		return err
	}
	with, err := r.parse(c.With)
	switch {
	case err != nil:
		return err
	case len(rules) == 0:
		return errors.New("no rule is given")
	case c.Op != AddMappings && c.Position != 0:
		return errors.New("only an addition takes a position")
	case c.Op == UpdateMappings && len(with) != len(rules):
		return fmt.Errorf("there are %d old rules and %d new ones; give one new rule for each old one", len(rules), len(with))
	case c.Op == UpdateMappings:
		return r.update(rules, with)
	case len(with) > 0:
		return errors.New("only an update takes replacements")
	case c.Op == AddMappings:
		return r.add(rules, c.Position)
	case c.Op == RemoveMappings:
		return r.remove(rules)
	}
	return errors.New("the operations are add, remove and update")
}

func (r *ruleEditor) parse(texts []string) ([]Rule, error) {
	var rules []Rule
	for _, text := range texts {
		more, err := ParseRules(text)
		if err != nil {
			return nil, err
		}
		rules = append(rules, more...)
	}
	seen := make(map[string]bool, len(rules))
	for i, rule := range rules {
		if seen[rule.Text] {
			return nil, fmt.Errorf("%s is given twice", rule.Text)
		}
		if len(r.rules) == 0 && i == 0 {
			r.json = rule.Format == JSONRule // the first rule chooses the format
		}
		if r.json != (rule.Format == JSONRule) {
			return nil, fmt.Errorf("%s is not in the format of the policy's rules; see %s", rule.Text, keyRuleFormat)
		}
		seen[rule.Text], r.touched[rule.Format] = true, true
	}
	return rules, nil
}

// positions returns the 1-based position of each of rules, or 0 for a missing one.
func (r *ruleEditor) positions(rules []Rule) map[string]int {
	at := make(map[string]int, len(rules))
	for _, rule := range rules {
		at[rule.Text] = 0
	}
	for i := range r.rules {
		if position, wanted := at[r.rules[i].Text]; wanted && position == 0 {
			at[r.rules[i].Text] = i + 1
		}
	}
	return at
}

func (r *ruleEditor) require(rules []Rule) (map[string]int, error) {
	at := r.positions(rules)
	for _, rule := range rules {
		if at[rule.Text] == 0 {
			return nil, fmt.Errorf("there is no mapping %s; heddle mappings list shows those there are", rule.Text)
		}
	}
	return at, nil
}

// forbid refuses rules that exist, other than those about to be replaced.
func (r *ruleEditor) forbid(rules []Rule, leaving map[string]int) error {
	at := r.positions(rules)
	for _, rule := range rules {
		if at[rule.Text] != 0 && leaving[rule.Text] == 0 {
			return fmt.Errorf("the mapping %s already exists, at position %d", rule.Text, at[rule.Text])
		}
	}
	r.added = append(r.added, rules...)
	return nil
}

func (r *ruleEditor) add(rules []Rule, position int) error {
	if err := r.forbid(rules, nil); err != nil {
		return err
	}
	isName := func(rule Rule) bool { return rule.Format == NameRule }
	names, others := slices.DeleteFunc(slices.Clone(rules), func(rule Rule) bool { return !isName(rule) }), slices.DeleteFunc(rules, isName)
	// Application-name rules always come after the others.
	boundary := len(r.rules)
	for boundary > 0 && isName(r.rules[boundary-1]) {
		boundary--
	}
	first, last := 1, boundary+1
	if len(others) == 0 {
		first, last = boundary+1, len(r.rules)+1
	}
	if position == 0 {
		position = last
	}
	if position < first || position > last {
		return fmt.Errorf("position %d is not from %d to %d, where rules of this format can go", position, first, last)
	}
	if len(others) == 0 {
		others, names = names, nil
	}
	r.rules = append(slices.Insert(r.rules, position-1, others...), names...)
	return nil
}

func (r *ruleEditor) remove(rules []Rule) error {
	at, err := r.require(rules)
	r.rules = slices.DeleteFunc(r.rules, func(rule Rule) bool { return at[rule.Text] != 0 })
	return err
}

func (r *ruleEditor) update(rules, with []Rule) error {
	at, err := r.require(rules)
	if err != nil {
		return err
	}
	replacements := make(map[string]Rule, len(rules))
	for i, rule := range rules {
		if rule.Format != with[i].Format {
			return fmt.Errorf("%s and %s belong to different lists; remove the one and add the other", rule.Text, with[i].Text)
		}
		replacements[rule.Text] = with[i]
	}
	if err := r.forbid(with, at); err != nil {
		return err
	}
	for i := range r.rules {
		if replacement, ok := replacements[r.rules[i].Text]; ok {
			r.rules[i] = replacement
		}
	}
	return nil
}

// unreachable warns of the new rules that an earlier rule always forestalls.
func (r *ruleEditor) unreachable() (problems Problems) {
	at := r.positions(r.added)
	for _, rule := range r.added[:min(len(r.added), mostRuleProblems)] {
		for i := range max(at[rule.Text]-1, 0) {
			if earlier := &r.rules[i]; (earlier.match == rule.match || earlier.match == matcher{}) && earlier.alwaysDecides() {
				problems = append(problems, Source{File: EditedFile, Key: rule.Format.Key()}.warnf(
					"%s never applies, since rule %d, %s, comes first; add it at an earlier position", rule.Text, i+1, earlier.Text))
				break
			}
		}
	}
	return problems
}

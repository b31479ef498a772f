package policy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// RuleFormat says which list a placement rule belongs to.
type RuleFormat string

// The formats. A policy uses either the first two, in this order, or the last.
const (
	// UserRule is u:USER:QUEUE or g:GROUP:QUEUE, in queue-mappings.
	UserRule RuleFormat = "legacy"
	// NameRule is NAME:QUEUE, in yarn.scheduler.queue-placement-rules.app-name.
	NameRule RuleFormat = "app-name"
	// JSONRule is an object of mapping-rule-json.
	JSONRule RuleFormat = "json"
)

// Key returns the property that holds the rules of this format.
func (f RuleFormat) Key() string {
	return map[RuleFormat]string{UserRule: keyMappings, NameRule: keyNameMappings, JSONRule: keyRuleJSON}[f]
}

// Rule is one placement rule.
type Rule struct {
	// Text is the rule in a standard spelling, which identifies it in edits.
	Text   string     `json:"rule"`
	Format RuleFormat `json:"format"`

	match    matcher
	target   string // a path with variables
	action   outcome
	fallback outcome
	create   bool
}

// alwaysDecides reports whether no later rule sees an application that this one matches.
func (r *Rule) alwaysDecides() bool {
	return r.action == reject || r.action == place && r.fallback != skip
}

// matcher is what a rule applies to. The zero value is every application.
type matcher struct {
	subject subject
	name    string
}

type subject uint8

const (
	everyone subject = iota
	byUser
	byGroup
	byName
)

type outcome uint8

const (
	skip outcome = iota
	place
	placeDefault
	reject
	setDefault
)

// The variables of a target.
const (
	varUser      = "%user"
	varPrimary   = "%primary_group"
	varSecondary = "%secondary_group"
	varName      = "%application"
	varSpecified = "%specified"
	varDefault   = "%default"
)

var variables = []string{varUser, varPrimary, varSecondary, varName, varSpecified, varDefault}

// ParseRules reads one rule or a list of them, and tells the format by the shape:
// a JSON object or array, or legacy rules between commas.
func ParseRules(text string) ([]Rule, error) {
	if text = strings.TrimSpace(text); strings.HasPrefix(text, "{") {
		text = "[" + text + "]"
	}
	var objects []jsonRule
	var entries []string
	if !strings.HasPrefix(text, "[") {
		entries = strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == '\n' })
	} else if err := decodeJSON(text, &objects); err != nil {
		return nil, err
	}
	rules := make([]Rule, len(objects)+len(entries))
	for i := range rules {
		var err error
		switch {
		case objects != nil:
			rules[i], err = objects[i].rule()
		case strings.Count(entries[i], ":") == 1:
			rules[i], err = parseNameRule(strings.TrimSpace(entries[i]))
		default:
			rules[i], err = parseUserRule(strings.TrimSpace(entries[i]))
		}
		if err != nil {
			return nil, err
		}
	}
	return rules, nil
}

func cutField(text string) (field, rest string) {
	field, rest, _ = strings.Cut(text, ":")
	return strings.TrimSpace(field), strings.TrimSpace(rest)
}

func parseUserRule(text string) (Rule, error) {
	kind, rest := cutField(text)
	name, target := cutField(rest)
	if kind != "u" && kind != "g" || name == "" || target == "" || strings.Contains(target, ":") {
		return Rule{}, fmt.Errorf("%.200q is not a mapping; write u:USER:QUEUE or g:GROUP:QUEUE", text)
	}
	if len(text) != len(kind)+len(name)+len(target)+2 {
		text = kind + ":" + name + ":" + target
	}
	r := Rule{text, UserRule, matcher{byUser, name}, target, place, placeDefault, true}
	if kind == "g" {
		r.match.subject = byGroup
	} else if name == varUser {
		r.match = matcher{}
	}
	return r, nil
}

func parseNameRule(text string) (Rule, error) {
	name, target := cutField(text)
	if name == "" || target == "" || strings.Contains(target, ":") {
		return Rule{}, fmt.Errorf("%.200q is not a mapping; write APPLICATION-NAME:QUEUE", text)
	}
	r := Rule{name + ":" + target, NameRule, matcher{byName, name}, target, place, placeDefault, true}
	if name == varName {
		r.match = matcher{}
	}
	return r, nil
}

// jsonRule is a rule as mapping-rule-json has it.
type jsonRule struct {
	Type            string `json:"type"`
	Matches         string `json:"matches"`
	Policy          string `json:"policy"`
	ParentQueue     string `json:"parentQueue,omitempty"`
	CustomPlacement string `json:"customPlacement,omitempty"`
	Value           string `json:"value,omitempty"`
	Create          *bool  `json:"create,omitempty"`
	FallbackResult  string `json:"fallbackResult,omitempty"`
}

var (
	jsonSubjects  = map[string]subject{"user": byUser, "group": byGroup, "application": byName}
	jsonFallbacks = map[string]outcome{"": skip, "skip": skip, "placeDefault": placeDefault, "reject": reject}
	jsonTargets   = map[string]string{
		"user": varUser, "primaryGroup": varPrimary, "secondaryGroup": varSecondary, "applicationName": varName,
		"primaryGroupUser": varPrimary + "." + varUser, "secondaryGroupUser": varSecondary + "." + varUser,
	}
)

func decodeJSON(text string, into any) error {
	d := json.NewDecoder(strings.NewReader(text))
	d.DisallowUnknownFields()
	if err := d.Decode(into); err != nil {
		return fmt.Errorf("the rules are not valid JSON: %w", err)
	}
	if rest := strings.TrimSpace(text[d.InputOffset():]); rest != "" {
		return fmt.Errorf("the rules are not valid JSON: %.40q follows their end", rest)
	}
	return nil
}

func (j jsonRule) rule() (Rule, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(j); err != nil {
		return Rule{}, err
	}
	r := Rule{Text: strings.TrimSpace(text.String()), Format: JSONRule, create: j.Create == nil || *j.Create}
	if err := errors.Join(j.setMatch(&r), j.setAction(&r)); err != nil {
		return Rule{}, fmt.Errorf("in the rule %.300s: %s", r.Text, strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	return r, nil
}

func (j jsonRule) setMatch(r *Rule) error {
	subject, ok := jsonSubjects[j.Type]
	switch {
	case !ok:
		return errors.New("type must be user, group or application")
	case j.Matches == "":
		return errors.New("matches must be a name, or * for all")
	case j.Matches == wildcard && subject == byGroup:
		return errors.New("* cannot match groups; use the type user")
	case j.Matches != wildcard && (subject != byUser || j.Matches != varUser) && (subject != byName || j.Matches != varName):
		r.match = matcher{subject, j.Matches}
	}
	return nil
}

func (j jsonRule) setAction(r *Rule) error {
	var ok bool
	if r.fallback, ok = jsonFallbacks[j.FallbackResult]; !ok {
		return errors.New("fallbackResult must be skip, placeDefault or reject")
	}
	r.action = place
	switch j.Policy {
	case "reject":
		r.action = reject
	case "defaultQueue":
		r.target, r.create = varDefault, false
	case "specified":
		r.target = varSpecified
	case "custom":
		if r.target = j.CustomPlacement; r.target == "" {
			return errors.New("the policy custom needs customPlacement")
		}
	case "setDefaultQueue":
		if r.action, r.target = setDefault, j.Value; r.target == "" {
			return errors.New("the policy setDefaultQueue needs value")
		}
	default:
		if r.target, ok = jsonTargets[j.Policy]; !ok {
			return errors.New("policy must be user, primaryGroup, secondaryGroup, primaryGroupUser, secondaryGroupUser, " +
				"applicationName, specified, defaultQueue, custom, setDefaultQueue or reject")
		}
		if j.ParentQueue != "" {
			r.target = j.ParentQueue + "." + r.target
		}
	}
	return nil
}

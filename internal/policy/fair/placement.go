package fair

import (
	"encoding/json"
	"strings"

	"heddle/internal/policy"
)

// rule is a JSON placement rule that matches everybody and, if it fails, leaves the choice to the next.
type rule struct {
	Type    string `json:"type"`
	Matches string `json:"matches"`
	Policy  string `json:"policy"`
	Target  string `json:"customPlacement,omitempty"`
	Create  bool   `json:"create"`
}

func placeIn(target string, create bool) rule { return rule{"user", "*", "custom", target, create} }

// variables are what the rules of these names add to their parent's path.
var variables = map[string]string{
	"user": "%user", "nestedUserQueue": "%user", "primaryGroup": "%primary_group", "secondaryGroupExistingQueue": "%secondary_group",
}

func (c *converter) placement() (rules []rule) {
	if list := c.top.one("queuePlacementPolicy"); list != nil {
		for _, e := range list.all("rule") {
			rules = append(rules, c.convertRule(e)...)
		}
	} else {
		rules = c.implicitRules()
	}
	for _, r := range rules {
		c.creates = c.creates || r.Create
	}
	return rules
}

// implicitRules are those of an allocation file that has none.
func (c *converter) implicitRules() []rule {
	create, byUser := c.site.Bool(sitePrefix+"allow-undeclared-pools", true), c.site.Bool(sitePrefix+"user-as-default-queue", true)
	rules := c.specified(c.top, create)
	if byUser {
		rules = append(rules, placeIn(policy.RootPath+".%user", create))
	}
	if !byUser || !create {
		rules = append(rules, c.fixed(c.top, rooted(""), true)...)
	}
	return rules
}

func creates(e *element) bool {
	create := e.attribute("create")
	return (create == "" || strings.EqualFold(create, "true")) && e.attribute("name") != "secondaryGroupExistingQueue"
}

func rooted(name string) string {
	switch {
	case name == "":
		return policy.RootPath + "." + policy.DefaultQueue
	case name == policy.RootPath || strings.HasPrefix(name, policy.RootPath+"."):
		return name
	}
	return policy.RootPath + "." + name
}

func (c *converter) convertRule(e *element) []rule {
	switch name := e.attribute("name"); {
	case name == "reject":
		return []rule{{"user", "*", "reject", "", false}}
	case name == "specified":
		return c.specified(e, creates(e))
	case name == "default":
		return c.fixed(e, rooted(e.attribute("queue")), creates(e))
	case variables[name] == "":
		c.fail(e, "%q is not a placement rule of the Fair Scheduler", name)
	default:
		if parent := c.parentPath(e); parent != "" {
			return []rule{placeIn(parent+"."+variables[name], creates(e))}
		}
	}
	return nil
}

// specified needs a second rule to create a queue that is named without root.
func (c *converter) specified(e *element, create bool) []rule {
	rules := []rule{{"user", "*", "specified", "", create}}
	for path := range c.queues {
		if strings.Count(path, ".") > 1 {
			c.inexact(e, "an application that names a nested queue by its last name alone now goes to that queue, and not to one under root")
			break
		}
	}
	if create {
		c.inexact(e, "a queue that an application names is created at most two levels below a written one; see auto-queue-creation-v2.maximum-queue-depth")
		rules = append(rules, placeIn(policy.RootPath+".%specified", true))
	}
	return rules
}

func (c *converter) fixed(e *element, path string, create bool) []rule {
	if q := c.queues[path]; q == nil && !create || q != nil && q.parent {
		c.inexact(e, "is dropped: %s is not a leaf queue, so the rule places nothing", path)
		return nil
	}
	return []rule{placeIn(path, c.queues[path] == nil)}
}

// parentPath returns the path below which a rule places, or "" if it never can.
func (c *converter) parentPath(e *element) string {
	parent := e.one("rule")
	if parent == nil {
		return policy.RootPath
	}
	name := parent.attribute("name")
	if name == "default" {
		path := rooted(parent.attribute("queue"))
		if q := c.queues[path]; q == nil && !(creates(parent) && creates(e)) || q != nil && !q.parent {
			c.inexact(e, "is dropped: %s is not a parent queue, so the rule places nothing", path)
			return ""
		}
		return path
	}
	if creates(e) && !creates(parent) && name != "secondaryGroupExistingQueue" {
		c.inexact(parent, `create="false" is dropped: a rule that may create its leaf may also create the parent`)
	}
	if name == "specified" {
		return "%specified"
	}
	if variables[name] == "" || name == "nestedUserQueue" {
		c.fail(parent, "%q cannot be the parent of another rule", name)
	}
	return policy.RootPath + "." + variables[name]
}

func (c *converter) writeRules(rules []rule) {
	lines := make([]string, len(rules))
	for i, r := range rules {
		line, _ := json.Marshal(r) // strings and booleans cannot fail
		lines[i] = string(line)
	}
	c.set(c.top, "queue-mappings-override.enable", "true")
	c.set(c.top, "mapping-rule-format", "json")
	c.set(c.top, "mapping-rule-json", "{\"rules\": [\n"+strings.Join(lines, ",\n")+"\n]}")
}

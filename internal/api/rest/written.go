package rest

import (
	"net/http"
	"strconv"
	"strings"

	"heddle/internal/api/httpx"
	"heddle/internal/api/service"
	"heddle/internal/hadoop/jaxb"
	"heddle/internal/manager"
	"heddle/internal/manager/view"
	"heddle/internal/policy"
)

// templateFields maps the part of a key that marks a template to Hadoop's field for it.
var templateFields = map[string]string{
	".leaf-queue-template.":                    "leafQueueTemplate",
	".auto-queue-creation-v2.template.":        "autoQueueTemplateProperties",
	".auto-queue-creation-v2.parent-template.": "autoQueueParentTemplateProperties",
	".auto-queue-creation-v2.leaf-template.":   "autoQueueLeafTemplateProperties",
}

// A templateOf names one template of one queue.
type templateOf struct{ path, field string }

func templates(p *policy.Policy) map[templateOf][]object {
	found := map[templateOf][]object{}
	for property := range p.Document().All() {
		for marker, field := range templateFields {
			if path, name, ok := strings.Cut(strings.TrimPrefix(property.Key, policy.Prefix), marker); ok {
				if field == "leafQueueTemplate" {
					name = marker[1:] + name
				}
				of := templateOf{path, field}
				found[of] = append(found[of], object{"name": name, "value": property.Value})
			}
		}
	}
	return found
}

var suffixes = map[policy.Kind]string{policy.Percent: "%", policy.Weight: "w"}

// capacityVector shows a capacity as it was written, for each resource.
func capacityVector(p *view.QueuePartition) object {
	capacity := parsed(p, p.Settings.Capacity)
	var entries []object
	var texts []string
	for i, t := range p.Guaranteed.Types {
		amount := capacity.Of(i)
		text := strconv.FormatFloat(amount.Value, 'f', -1, 64)
		if !strings.Contains(text, ".") {
			text += ".0"
		}
		text += suffixes[amount.Kind]
		entries, texts = append(entries, object{"resourceName": t.Name, "resourceValue": text}), append(texts, t.Name+"="+text)
	}
	return object{"configuredCapacityVector": "[" + strings.Join(texts, ",") + "]", "capacityVectorEntries": entries}
}

// configured holds the amounts of a setting that were written as absolute ones.
func configured(p *view.QueuePartition, setting view.Setting) object {
	r, capacity := none(p.Guaranteed), parsed(p, setting)
	for i := range r.Types {
		if amount := capacity.Of(i); amount.Kind == policy.Absolute {
			r.Vector[i] = int64(amount.Value)
		}
	}
	return resourceInfo(r)
}

func parsed(p *view.QueuePartition, setting view.Setting) policy.Capacity {
	capacity, _ := policy.ParseCapacity(setting.Value, p.Guaranteed.Types) // It is in force, so it parses.
	return capacity
}

// queueAccess says whether a user may submit to or administer a queue. Only
// the queue's administrators may ask.
func queueAccess(c *service.Call) error {
	const submit, administer = "SUBMIT_APPLICATIONS", "ADMINISTER_QUEUE"
	kinds, err := choices(c, []string{submit, administer}, "queue-acl-type")
	if err != nil {
		return err
	}
	q, err := c.Loop.Queue(c.R.PathValue("queue"))
	if err != nil {
		return err
	}
	own, err := c.Loop.Access(c.Caller)
	if err != nil {
		return err
	}
	if !own.Admin() && !own.MayAdminister(q.Path) {
		return httpx.Refuse(http.StatusForbidden, "user %s does not administer %s, so may not check others' access to it", c.Caller.User, q.Path)
	}
	user := c.Query("user")
	theirs, err := c.Loop.Access(manager.Caller{User: user})
	if err != nil {
		return err
	}
	allowed, diagnostics := theirs.MaySubmit(q.Path), ""
	if !admits(kinds, submit) {
		allowed = theirs.MayAdminister(q.Path)
	}
	if !allowed {
		diagnostics = "the ACLs of " + q.Path + " and its ancestors do not admit " + user
	}
	return respond(c, jaxb.Mapped, "rmQueueAclInfo", object{"allowed": allowed, "user": user, "diagnostics": diagnostics})
}

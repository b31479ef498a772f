package policy

import (
	"slices"
	"strings"
)

// The known keys, by where they count.
var (
	partitionKeys = []string{keyCapacity, keyMaximum, keyMinUserLimit, keyUserLimitFactor, keyMaxAMPercent}
	leafKeys      = []string{
		keyMinUserLimit, keyUserLimitFactor, keyMaxAMPercent, keyMaxApplications, keyPriorityACL, keyDefaultPriority, keySizeBasedWeight,
	}
	queueKeys = slices.Concat(leafKeys, []string{
		keyQueues, keyCapacity, keyMaximum, keyLabels, keyDefaultLabel, keyMaxParallelApps, keyState, keySubmitACL, keyAdminACL,
		keyMaxAllocation, keyMaxAllocation + "-mb", keyMaxAllocation + "-vcores", keyMaxLifetime, keyDefaultLifetime,
		keyOrdering, keyPriority, keyNoPreemption, keyNoIntraPreemption, keyAllowZeroSum,
		keyV1Enabled, keyV1MaxQueues, keyV1FailOnExceeding, keyV1ManagementPolicy, keyV2Enabled, keyV2MaxQueues, keyV2MaxDepth, keyV2Removal,
	})
	globalKeys = []string{
		keyLegacy, keyCalculator, keyQueueMaxApps, keyFailFast, keyExpiry, keyLookAllNodes, keyNodeDelay, keyRackDelay, keyRackReset,
		keyMappings, keyMappingOverride, keyRuleFormat, keyRuleJSON, keyRuleJSONFile, keyWorkflows, keyWorkflowsOn,
		Prefix + keyMaxApplications, Prefix + keyMaxAMPercent, Prefix + keyMaxParallelApps, Prefix + "user." + keyMaxParallelApps,
		Prefix + keyMinUserLimit, Prefix + keyUserLimitFactor, Prefix + keyV2MaxDepth,
	}
	hardLimitKeys = []string{keyUserMaximum, keyGroupMaximum}
	templates     = []string{templateV1, templateV2, templateV2Leaf, templateV2Parent}
	// renamed are names from old releases and their manuals, which no release reads now.
	renamed = map[string]string{"acl_submit_jobs": keySubmitACL, "acl_administer_jobs": keyAdminACL, "max-capacity": keyMaximum}
)

const (
	noWalk         = "heddle schedules on demand, not by walking nodes; to choose nodes, see heddle.placement"
	noReservations = "heddle has no reservation system"
	askDriven      = "heddle preempts only what lets a waiting ask start"
)

// ineffective lists, by the start of their names, the keys of Hadoop that heddle does not honour.
var ineffective = []struct{ start, why string }{
	{"per-node-heartbeat.", noWalk},
	{"schedule-asynchronously.", noWalk},
	{"multi-node-", noWalk},
	{"skip-allocate-on-nodes-with-reserved-containers", noWalk},
	{"user-metrics.enable", "heddle always reports each user's use"},
	{"queue.auto.refresh.", "heddle rereads the file on yarn rmadmin -refreshQueues"},
	{"lazy-preemption-enabled", askDriven},
	{"select_based_on_reserved_containers", askDriven},
	{"additional_res_balance_based_on_reserved_containers", askDriven},
	{"conservative-drf", askDriven},
	{"intra-queue-preemption.conservative-drf", askDriven},
	{"reservable", noReservations},
	{"reservation-", noReservations},
	{"show-reservations-as-queues", noReservations},
	{"average-capacity", noReservations},
	{"instantaneous-max-capacity", noReservations},
	{"acl_administer_reservations", noReservations},
	{"acl_list_reservations", noReservations},
	{"acl_submit_reservations", noReservations},
}

func whyIneffective(name string) (string, bool) {
	for _, key := range ineffective {
		if strings.HasPrefix(name, key.start) {
			return "has no effect: " + key.why, true
		}
	}
	return "", false
}

// checkUnread accounts for every property that loading did not read.
func (l *loader) checkUnread(p *Policy) {
	l.readOwnKeys(p)
	// Suggestions cost a scan of the siblings, so only so many are looked for.
	e := &explainer{p, 200}
	for _, property := range l.Unread() {
		if message := e.explain(property.Key); message != "" {
			l.Report(property.Warnf("%s", message))
		}
	}
}

// readOwnKeys validates the keys written for single auto-created queues.
func (l *loader) readOwnKeys(p *Policy) {
	done := map[[2]string]bool{}
	for _, property := range l.Unread() {
		path, name := splitQueueKey(property.Key)
		if name == "" || name == keyQueues || p.Queue(path) != nil {
			continue
		}
		target := path
		if strings.HasPrefix(name, "auto-queue-creation-v2.") && name != keyV2Removal {
			target += "." + wildcard
		}
		if from, rest, err := p.creator(target); err == nil && !done[[2]string{path, target}] {
			done[[2]string{path, target}] = true
			for _, q := range l.readChain(from, rest) {
				l.checkAuto(q)
			}
		}
	}
}

// splitQueueKey splits a key into a queue's path and a known name, if it can.
func splitQueueKey(key string) (path, name string) {
	rest, ok := strings.CutPrefix(key, Prefix)
	if !ok || !strings.HasPrefix(rest, RootPath+".") {
		return "", ""
	}
	for i, c := range rest {
		if c != '.' {
			continue
		}
		name := rest[i+1:]
		if first, _, _ := strings.Cut(name, "."); first != wildcard && slices.Contains(reservedNames, first) || slices.Contains(queueKeys, name) {
			return rest[:i], name
		}
	}
	return "", ""
}

// explainer words why a key was not read.
type explainer struct {
	*Policy
	suggestions int
}

func (e *explainer) explain(key string) string {
	if rest, ok := strings.CutPrefix(key, PreemptionPrefix); ok {
		if why, ok := whyIneffective(rest); ok {
			return why
		}
		return "is not a key of preemption; check its spelling"
	}
	rest, ok := strings.CutPrefix(key, Prefix)
	switch {
	case !ok:
		return e.explainForeign(key)
	case strings.HasPrefix(rest, RootPath+"."):
		return e.explainQueueKey(key, rest)
	}
	if why, ok := whyIneffective(rest); ok {
		return why
	}
	first, _, nested := strings.Cut(rest, ".")
	if q, _ := e.named(first); nested && q != nil {
		return "lacks the queue's full path; did you mean " + Prefix + q.Path + rest[len(first):] + "?"
	} else if nested && closest(first, []string{RootPath}) != "" {
		return "is not a key of the scheduler; did you mean " + Prefix + RootPath + rest[len(first):] + "?"
	}
	return "is not a key of the scheduler" + e.suggest(key, globalKeys, "")
}

// lacksPrefix reports whether a key is one of the scheduler's in the short form that messages use.
func lacksPrefix(key string) bool {
	_, name := splitQueueKey(Prefix + key)
	return name != "" || slices.Contains(globalKeys, Prefix+key)
}

func (e *explainer) explainForeign(key string) string {
	if lacksPrefix(key) {
		return "has no effect without its prefix; did you mean " + Prefix + key + "?"
	}
	if strings.HasPrefix(key, resourceTypesPrefix) && Reads(key) {
		return "is for a resource type that the cluster does not have; declare it in yarn.resource-types"
	}
	if start, rest, ok := strings.Cut(key, "."+RootPath+"."); ok && closest(start+".", []string{Prefix}) != "" {
		return "is not a key of the scheduler; did you mean " + Prefix + RootPath + "." + rest + "?"
	}
	if !strings.HasPrefix(strings.ToLower(key), "yarn.") && !strings.HasPrefix(key, "heddle.") {
		return "" // a variable for ${...}
	}
	if match := closest(key, globalKeys); match != "" {
		return "is not a key of the scheduler; did you mean " + match + "?"
	}
	return "has no effect in the policy; if it is a site setting, move it to yarn-site.xml"
}

func (e *explainer) explainQueueKey(key, rest string) string {
	path, name := splitQueueKey(key)
	q := e.Queue(path)
	switch {
	case name == "":
		q = e.Nearest(rest[:strings.LastIndexByte(rest, '.')])
		return e.explainName(q, rest[len(q.Path)+1:])
	case q != nil:
		return e.explainName(q, name)
	case strings.Contains(path, wildcard):
		return "has no effect: * works only before an auto-queue-creation-v2 template, for parents that create queues, within maximum-queue-depth"
	}
	parent := e.Nearest(path)
	child, _, _ := strings.Cut(path[len(parent.Path)+1:], ".")
	if child == "" {
		return "has no effect: it has two dots in a row; remove one"
	}
	if word := closest(child, reservedNames); word != "" {
		return "is not a key of a queue; did you mean " + parent.Path + "." + word + rest[len(parent.Path)+1+len(child):] + "?"
	}
	message := "has no effect: " + parent.Path + "." + keyQueues + " does not list " + child
	if e.suggestions <= 0 {
		return message
	}
	siblings := make([]string, len(parent.Children))
	for i, sibling := range parent.Children {
		siblings[i] = sibling.Name
	}
	if suggestion := e.suggest(child, siblings, parent.Path+"."); suggestion != "" {
		return message + suggestion
	}
	return message + "; list it there, or delete this key"
}

// explainName explains a key of a queue that exists.
func (e *explainer) explainName(q *Queue, name string) string {
	before, plain, known := plainName(name)
	if why, ok := whyIneffective(plain); ok {
		return why
	}
	first, who, _ := strings.Cut(plain, ".")
	hardLimit := closest(first, hardLimitKeys)
	switch {
	case slices.Contains(hardLimitKeys, plain):
		return "limits nobody; add a dot and a name, or .* for each"
	case slices.Contains(hardLimitKeys, first):
		known = []string{plain}
	case hardLimit != "" && who != "":
		return "is not a key of a queue; did you mean " + q.Path + "." + before + hardLimit + "." + who + "?"
	}
	switch {
	case !slices.Contains(known, plain) && slices.Contains(queueKeys, plain):
		return "cannot be set for one partition; delete it, or set it for the whole queue"
	case renamed[plain] != "":
		return "is not a key of a queue; did you mean " + q.Path + "." + before + renamed[plain] + "?"
	case strings.HasPrefix(plain, keyUserSettings+".") && !strings.HasSuffix(plain, ".weight"):
		return "is not a key of a queue; a user has only " + keyUserSettings + ".USER.weight"
	case !slices.Contains(known, plain) && !strings.HasPrefix(plain, keyUserSettings+"."):
		return "is not a key of a queue" + e.suggest(plain, known, q.Path+"."+before)
	case (strings.HasPrefix(name, templateV1) || strings.HasPrefix(name, "auto-create-child-queue.")) && q.Creates != CreationV1:
		return "has no effect unless " + q.Path + "." + keyV1Enabled + " is true"
	case strings.HasPrefix(name, "auto-queue-creation-v2.") && q.Creates != CreationV2:
		return "has no effect unless " + q.Path + "." + keyV2Enabled + " is true"
	case slices.Contains(leafKeys, plain) && !q.Leaf && !slices.ContainsFunc(templates, func(t string) bool { return strings.HasPrefix(name, t) }):
		return "has no effect on a parent queue, and is not inherited; set it on the leaves"
	}
	return "has no effect here, or another key overrides it; delete it"
}

// plainName takes a template and a partition off the front of a name, and
// returns the keys that may follow them.
func plainName(name string) (before, plain string, known []string) {
	plain, known = name, queueKeys
	for _, template := range templates {
		plain = strings.TrimPrefix(plain, template)
	}
	if rest, ok := strings.CutPrefix(plain, keyLabels+"."); ok {
		_, plain, _ = strings.Cut(rest, ".")
		known = partitionKeys
	}
	return name[:len(name)-len(plain)], plain, known
}

func (e *explainer) suggest(name string, choices []string, before string) string {
	if e.suggestions--; e.suggestions >= 0 {
		if match := closest(name, choices); match != "" {
			return "; did you mean " + before + match + "?"
		}
	}
	return ""
}

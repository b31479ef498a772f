//go:build interop

package queues

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"heddle/e2e/harness"
	"heddle/internal/hadoop/conf"
	"heddle/internal/policy"
	"heddle/internal/resource"
)

// author writes a random policy that is valid, and then sometimes spoils it.
type author struct {
	*rand.Rand
	*trial
	document   *conf.Config
	legacy     bool
	partitions []string
	paths      []string // below root
	leaves     []string
	creators   []string
}

// budget is roughly what a queue has in each partition, to size absolute amounts by.
type budget map[string]resource.Vector

func randomTrial(seed uint64) *trial {
	a := &author{Rand: rand.New(rand.NewPCG(seed, 0)), trial: &trial{name: fmt.Sprint("seed=", seed)}, document: conf.New()}
	a.legacy, a.gpus, a.partitions = a.chance(50), a.chance(40), []string{"", "x", "y"}[:1+a.IntN(3)]
	a.set("legacy-queue-mode.enabled", strconv.FormatBool(a.legacy))
	if a.gpus || a.chance(50) {
		a.set("resource-calculator", policy.DominantCalculator)
	}
	top, scale := budget{}, pick(a, 0.5, 0.8, 1, 1.6)
	for _, partition := range a.partitions {
		size := resource.Of(int64(64+a.IntN(960))*pick[int64](a, 1000, 1024), int64(100+a.IntN(400)))
		if a.gpus {
			size[2] = int64(100 + a.IntN(100))
		}
		a.nodes = append(a.nodes, node{partition, size})
		top[partition] = times(size, scale)
	}
	a.children("root", a.partitions, top, pick(a, policy.Percent, policy.Weight, policy.Absolute))
	a.rules()
	if a.chance(35) {
		a.spoil()
	}
	a.files = map[string][]byte{harness.CapacityScheduler: a.document.XML()}
	return a.trial
}

func pick[T any](a *author, choices ...T) T { return choices[a.IntN(len(choices))] }

func (a *author) chance(percent int) bool { return a.IntN(100) < percent }

func (a *author) set(key, value string) { a.document.Set(policy.Prefix+key, value) }

func key(path, partition, name string) string {
	if partition != "" {
		path += ".accessible-node-labels." + partition
	}
	return path + "." + name
}

func times(v resource.Vector, f float64) resource.Vector {
	for r := range v {
		v[r] = int64(float64(v[r]) * f)
	}
	return v
}

// split returns n percentages, with one decimal, that add up to 100.
func (a *author) split(n int) []float64 {
	parts, left := make([]float64, n), 1000
	for i := range n - 1 {
		part := left/(2*(n-i)) + a.IntN(left/(n-i))
		parts[i], left = float64(part)/10, left-part
	}
	parts[n-1] = float64(left) / 10
	return parts
}

func (a *author) children(parent string, partitions []string, whole budget, kind policy.Kind) {
	names := []string{"default", "eng", "ops", "web"}
	a.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	names = names[:1+a.IntN(len(names))]
	a.set(parent+".queues", strings.Join(names, ","))
	budgets := make([]budget, len(names))
	for i := range budgets {
		budgets[i] = budget{}
	}
	for _, partition := range partitions {
		// The first child is always there, so that percentages have somewhere to go.
		members := slices.DeleteFunc(a.Perm(len(names)), func(i int) bool { return i > 0 && partition != "" && a.chance(25) })
		for j, percent := range a.split(len(members)) {
			i := members[j]
			budgets[i][partition] = times(whole[partition], percent/100)
			a.capacities(parent+"."+names[i], partition, kind, percent, whole[partition])
		}
	}
	for i, name := range names {
		a.queue(parent+"."+name, slices.DeleteFunc(slices.Clone(partitions), func(p string) bool { return budgets[i][p].IsZero() }), budgets[i], kind)
	}
}

func (a *author) queue(path string, partitions []string, own budget, kind policy.Kind) {
	a.paths = append(a.paths, path)
	if a.chance(30) {
		a.set(path+".accessible-node-labels", strings.Join(partitions[1:], ",")+" ")
	}
	below := kind
	if kind != policy.Absolute {
		below = pick(a, policy.Percent, policy.Weight)
	}
	switch depth := strings.Count(path, "."); {
	case depth < 3 && a.chance(35):
		a.children(path, partitions, own, below)
	case a.chance(15):
		a.set(path+".auto-create-child-queue.enabled", "true")
		if a.legacy && below == policy.Weight {
			below = policy.Percent
		}
		a.template(path, ".leaf-queue-template", partitions, own, below)
	case a.chance(15) && (!a.legacy || kind != policy.Absolute):
		a.set(path+".auto-queue-creation-v2.enabled", "true")
		a.template(path, ".auto-queue-creation-v2.template", partitions, own, policy.Weight)
	default:
		a.leaves = append(a.leaves, path)
	}
}

func (a *author) template(path, template string, partitions []string, own budget, kind policy.Kind) {
	a.creators = append(a.creators, path)
	for _, partition := range partitions {
		a.capacities(path+template, partition, kind, float64(10+a.IntN(20)), own[partition])
	}
	for i := range 1 + a.IntN(3) {
		a.created = append(a.created, fmt.Sprint(path, ".auto", i))
	}
}

// capacities writes about percent of whole, and perhaps a maximum above that.
func (a *author) capacities(path, partition string, kind policy.Kind, percent float64, whole resource.Vector) {
	maximumKind, most := kind, percent+(100-percent)*a.Float64()
	if !a.legacy {
		if !strings.HasSuffix(path, "leaf-queue-template") {
			kind = pick(a, kind, policy.Percent, policy.Weight, policy.Absolute, policy.Mixed)
		}
		maximumKind = pick(a, policy.Percent, policy.Absolute, policy.Mixed)
	}
	a.set(key(path, partition, "capacity"), a.value(kind, percent, whole, policy.Percent, policy.Weight, policy.Absolute))
	if maximumKind == policy.Weight {
		maximumKind = policy.Percent
	}
	if a.chance(40) {
		a.set(key(path, partition, "maximum-capacity"), a.value(maximumKind, most, whole, policy.Percent, policy.Absolute))
	}
}

func (a *author) value(kind policy.Kind, percent float64, whole resource.Vector, mixable ...policy.Kind) string {
	text := map[policy.Kind]string{policy.Percent: fmt.Sprintf("%.1f", percent), policy.Weight: fmt.Sprintf("%.1fw", percent/4)}
	if text[kind] != "" {
		return text[kind]
	}
	text[policy.Percent] += "%"
	var entries []string
	for r, name := range []string{"memory", "vcores", resource.GPUName}[:len(a.policySite().Types)] {
		amount := max(times(whole, percent/100)[r], 1)
		if text[policy.Absolute] = fmt.Sprint(amount); r == resource.Memory && a.chance(30) {
			text[policy.Absolute] += "Mi"
		}
		each := kind
		if kind == policy.Mixed {
			each = pick(a, mixable...)
		}
		entries = append(entries, name+"="+text[each])
	}
	return "[" + strings.Join(entries, ",") + "]"
}

func (a *author) rules() {
	var legacy, json []string
	for range a.IntN(5) {
		targets := slices.Concat(a.leaves, []string{"%user", "%primary_group", "%secondary_group", "root.%primary_group.%secondary_group"})
		for _, creator := range a.creators {
			targets = append(targets, creator+".%user", creator+".%primary_group.%user", creator+".%application")
		}
		user, group, target := pick(a, "alice", "bob", "carol.x", "%user"), pick(a, "eng", "ops", "web"), pick(a, targets...)
		legacy = append(legacy, pick(a, "u:"+user+":"+target, "g:"+group+":"+target))
		json = append(json, fmt.Sprintf(`{%s, %s, "create": %t, "fallbackResult": %q}`,
			pick(a, `"type": "user", "matches": "*"`, `"type": "user", "matches": "`+strings.Trim(user, "%")+`"`,
				`"type": "group", "matches": "`+group+`"`, `"type": "application", "matches": "etl"`),
			pick(a, `"policy": "custom", "customPlacement": "`+target+`"`, `"policy": "specified"`, `"policy": "defaultQueue"`, `"policy": "reject"`,
				`"policy": "primaryGroup"`, `"policy": "secondaryGroup", "parentQueue": "root"`,
				`"policy": "user", "parentQueue": "`+pick(a, append(a.creators, "root")...)+`"`,
				`"policy": "setDefaultQueue", "value": "`+pick(a, a.paths...)+`"`),
			a.chance(70), pick(a, "skip", "skip", "placeDefault", "reject")))
	}
	if a.chance(50) {
		a.set("queue-mappings", strings.Join(legacy, ","))
	} else {
		a.set("mapping-rule-format", "json")
		a.set("mapping-rule-json", `{"rules": [`+strings.Join(json, ",")+`]}`)
	}
	a.set("queue-mappings-override.enable", strconv.FormatBool(a.chance(50)))
	for range 8 {
		user := pick(a, "alice", "bob", "carol.x", "dave")
		a.submissions = append(a.submissions, policy.Submission{
			User: policy.User{Name: user, Groups: groups[user]}, Name: pick(a, "etl", "report"), Queue: pick(a, "default", "default", "eng", pick(a, a.paths...)),
		})
	}
}

// spoil makes one change that one mode, both or neither should refuse.
func (a *author) spoil() {
	path, partition := pick(a, a.paths...), pick(a, a.partitions...)
	change := pick(a,
		[2]string{key(path, partition, "capacity"), pick(a, "7", "3w", "120", "-5", "20000w", "lots", "[memory=4096,vcores=4]", "[memory=9Ti,vcores=9000]")},
		[2]string{key(path, partition, "maximum-capacity"), pick(a, "-1", "100", "80", "2w", "[memory=1024,vcores=1]", "[memory=9Ti,vcores=9000]")},
		[2]string{path + ".accessible-node-labels", pick(a, "*", "x", "z")},
		[2]string{path + ".default-node-label-expression", pick(a, "x", "z")},
		[2]string{path + ".state", pick(a, "stopped", "DRAINING", "RUNNING")},
		[2]string{path + ".ordering-policy", pick(a, "fair", "priority-utilization", "random")},
		[2]string{path + ".maximum-allocation-mb", pick(a, "4096", "16384")},
		[2]string{path + ".user-settings.alice.weight", pick(a, "0.5", "2")},
		[2]string{path + ".max-parallel-apps", pick(a, "3", "many")},
		[2]string{"root.queues", " "},
		[2]string{"resource-calculator", "org.apache.hadoop.yarn.util.resource.DefaultResourceCalculator"},
		[2]string{"queue-mappings", pick(a, "u:alice:nowhere", "u:alice:"+path, "u:alice:"+path+".%user", "x:y:z", "u:alice")},
	)
	a.set(change[0], change[1])
}

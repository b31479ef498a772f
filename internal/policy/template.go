package policy

import "strings"

// creationSettings govern the children that a queue creates.
type creationSettings struct {
	enabled         Source
	maxQueues       Setting[int]
	maxDepth        Setting[int] // levels below the nearest written queue
	failOnExceeding Setting[bool]
}

// readCreation reads whether and how a queue creates children.
func (s scope) readCreation(q *Queue) {
	v1, v2 := s.flag(keyV1Enabled, false), s.flag(keyV2Enabled, false)
	switch {
	case v1.Value && q.Auto == NoCreation:
		q.Creates = CreationV1
		q.creation = creationSettings{v1.Source, s.integer(keyV1MaxQueues, unwritten(1000), 0), unwritten(1), s.flag(keyV1FailOnExceeding, false)}
		if v2.Value {
			s.Report(v2.Source.warnf("has no effect, since %s is also true; keep one of the two", v1.Source.ShortKey()))
		}
		const guaranteedOrZero = "GuaranteedOrZeroCapacityOverTimePolicy"
		if class := s.text(keyV1ManagementPolicy, guaranteedOrZero); !strings.HasSuffix(class.Value, guaranteedOrZero) {
			s.Report(class.Source.errorf("heddle cannot run the Java class %s; delete the key to get %s", class.Value, guaranteedOrZero))
		}
	case v2.Value || q.Auto == CreationV2:
		q.Creates = CreationV2
		q.creation = creationSettings{enabled: v2.Source, maxQueues: s.integer(keyV2MaxQueues, unwritten(1000), 0)}
		if q.Auto == NoCreation {
			q.creation.maxDepth = s.integer(keyV2MaxDepth, s.defaults.maxDepth, 0)
		} else {
			q.creation.maxDepth = q.Parent.creation.maxDepth
		}
	}
}

// readAuto reads a queue that parent creates. It does not add it to parent.
func (l *loader) readAuto(parent *Queue, name string, leaf bool) *Queue {
	q := &Queue{Parent: parent, Settings: &Settings{
		Path: parent.Path + "." + name, Name: name, Leaf: leaf, Auto: parent.Creates, listed: parent.listed,
	}}
	s := l.templateScope(q)
	if !leaf {
		s.readCreation(q)
	}
	s.readSettings(q)
	q.Expires = q.Auto == CreationV2 && s.flag(keyV2Removal, true).Value
	return q
}

// templateScope lists the prefixes of an auto-created queue, strongest first.
func (l *loader) templateScope(q *Queue) scope {
	var own []string
	if !strings.Contains(q.Path, "."+wildcard) {
		own = []string{Prefix + q.Path + "."}
	}
	if q.Auto == CreationV1 {
		home := Prefix + q.Parent.Path + "." + templateV1
		return scope{loader: l, prefixes: append([]string{home}, own...), home: home}
	}
	specific := templateV2Parent
	if q.Leaf {
		specific = templateV2Leaf
	}
	s := scope{loader: l, prefixes: own, home: Prefix + q.Parent.Path + "." + specific}
	for _, template := range []string{specific, templateV2} {
		parts := strings.Split(q.Parent.Path, ".")
		for wildcards := 0; wildcards < len(parts) && wildcards <= q.Parent.creation.maxDepth.Value; wildcards++ {
			if wildcards > 0 {
				parts[len(parts)-wildcards] = wildcard
			}
			s.prefixes = append(s.prefixes, Prefix+strings.Join(parts, ".")+"."+template)
		}
	}
	return s
}

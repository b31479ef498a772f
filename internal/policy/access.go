package policy

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"heddle/internal/auth"
	"heddle/internal/hadoop/conf"
)

// User is somebody whom ACLs and placement rules judge.
type User struct {
	Name string
	// Groups has the primary group first.
	Groups []string
	// Proxy is the user who acts on Name's behalf, if any.
	Proxy string
}

func (u User) in(acl auth.ACL) bool { return acl.Allows(u.Name, u.Groups) || acl.AllowsProxy(u.Proxy) }

// MayAdminister reports whether the administer ACL of q or of an ancestor admits the user.
func (g *Globals) MayAdminister(q *Queue, u User) bool {
	for ; q != nil; q = q.Parent {
		if !g.ACLsEnabled || u.in(q.AdminACL.Value) {
			return true
		}
	}
	return false
}

// MaySubmit reports whether either ACL of q or of an ancestor admits the user.
func (g *Globals) MaySubmit(q *Queue, u User) bool {
	for at := q; at != nil; at = at.Parent {
		if u.in(at.SubmitACL.Value) {
			return true
		}
	}
	return g.MayAdminister(q, u)
}

func (s scope) readACLs(q *Queue) {
	get := func(key string, _ auth.ACL) auth.ACL {
		p, _ := s.Untrimmed(key)
		acl := auth.ParseACL(p.Value)
		if users, _, _ := strings.Cut(p.Value, " "); len(acl.Groups) > 0 && (strings.HasSuffix(users, ",") || strings.HasSuffix(users, "\n")) {
			s.Warnf(key, "the first space ends the users, so %s is read as a group; remove that space if it is a user", acl.Groups[0])
		}
		return acl
	}
	fallback := unwritten(auth.ACL{All: q.Parent == nil})
	q.SubmitACL = inherit(s, keySubmitACL, fallback, get)
	q.AdminACL = inherit(s, keyAdminACL, fallback, get)
	if q.Leaf {
		q.priorityACL = inherit(s, keyPriorityACL, Setting[[]priorityGrant]{}, parsed(s.loader, parsePriorityACL))
	}
	for _, grant := range q.priorityACL.Value {
		if len(grant.who.Users) == 0 && len(grant.who.Groups) > 0 {
			s.Report(q.priorityACL.Source.warnf("heddle takes %s for a group, while Hadoop takes it for a user unless user= comes first", grant.who.Groups[0]))
		}
	}
}

// priorityGrant is one bracket of acl_application_max_priority.
type priorityGrant struct {
	who         auth.ACL
	most, usual int32
}

var bracketed = regexp.MustCompile(`\[([^\]]*)\]`)

func parsePriorityACL(text string) ([]priorityGrant, error) {
	if rest := strings.Trim(bracketed.ReplaceAllString(text, ""), ", \t\r\n"); rest != "" && rest != "*" {
		return nil, fmt.Errorf("%q is outside brackets; write entries such as [user=a,b group=g max_priority=5 default_priority=2]", rest)
	}
	var grants []priorityGrant
	for _, entry := range bracketed.FindAllStringSubmatch(text, -1) {
		if strings.TrimSpace(entry[1]) == "" {
			continue
		}
		grant, err := parsePriorityGrant(entry[1])
		if err != nil {
			return nil, fmt.Errorf("in %s: %w", entry[0], err)
		}
		grants = append(grants, grant)
	}
	return grants, nil
}

func parsePriorityGrant(entry string) (priorityGrant, error) {
	fields := map[string]string{"user": "", "group": "", "max_priority": "", "default_priority": "0"}
	for field := range strings.FieldsSeq(entry) {
		name, value, _ := strings.Cut(field, "=")
		if _, known := fields[strings.ToLower(name)]; !known {
			return priorityGrant{}, fmt.Errorf("%q is not user, group, max_priority or default_priority; lists take commas and no spaces", name)
		}
		fields[strings.ToLower(name)] = value
	}
	most, errMost := strconv.ParseInt(fields["max_priority"], 10, 32)
	usual, errUsual := strconv.ParseInt(fields["default_priority"], 10, 32)
	if errMost != nil || errUsual != nil {
		return priorityGrant{}, errors.New("max_priority is required, and priorities are whole numbers")
	}
	return priorityGrant{auth.ParseACL(fields["user"] + " " + fields["group"]), int32(most), int32(max(usual, 0))}, nil
}

// Priority returns the priority of a user's application in a leaf: the requested
// one (nil for none) or else a default, capped at the cluster's maximum. A
// workflow named in tags overrides both. The error is the priority ACL's refusal.
func (g *Globals) Priority(q *Queue, u User, requested *int32, tags []string) (int32, error) {
	priority := q.DefaultPriority.Value
	var grants []priorityGrant
	for _, grant := range q.priorityACL.Value {
		if g.ACLsEnabled && u.in(grant.who) {
			grants, priority = append(grants, grant), grant.usual
		}
	}
	if mapped, ok := g.workflows.priority(q, tags); ok {
		priority = mapped
	} else if requested != nil {
		priority = *requested
	}
	priority = min(priority, g.MaxPriority.Value)
	if !g.ACLsEnabled || len(q.priorityACL.Value) == 0 {
		return priority, nil
	}
	for _, grant := range grants {
		if priority <= grant.most {
			return priority, nil
		}
	}
	return 0, fmt.Errorf("user %s may not use priority %d in %s; see %s (%s)",
		u.Name, priority, q.Path, q.priorityACL.Source.ShortKey(), q.priorityACL.Source.Where())
}

// workflows gives priorities to applications by a tag.
type workflows struct {
	tagPrefix  string
	priorities map[[2]string]int32 // by workflow and queue path
}

func (l *loader) readWorkflows() {
	w := workflows{l.String(keyWorkflowTag, "workflowid:"), map[[2]string]int32{}}
	for _, entry := range conf.SplitList(l.String(keyWorkflows, "")) {
		id, rest, _ := strings.Cut(entry, ":")
		queue, text, _ := strings.Cut(rest, ":")
		priority, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
		if err != nil {
			l.Errorf(keyWorkflows, "%q is not WORKFLOW:QUEUE:PRIORITY; write entries such as nightly:root.etl:5", entry)
		}
		w.priorities[[2]string{strings.ToLower(strings.TrimSpace(id)), strings.TrimSpace(queue)}] = int32(priority)
	}
	if l.Bool(keyWorkflowsOn, false) {
		l.workflows = w
	} else if len(w.priorities) > 0 {
		l.Warnf(keyWorkflows, "has no effect unless %s is true", strings.TrimPrefix(keyWorkflowsOn, Prefix))
	}
}

func (w workflows) priority(q *Queue, tags []string) (int32, bool) {
	for _, tag := range tags {
		id, ok := strings.CutPrefix(strings.ToLower(strings.TrimSpace(tag)), strings.ToLower(w.tagPrefix))
		for at := q; ok && at.Parent != nil; at = at.Parent {
			if priority, found := w.priorities[[2]string{id, at.Path}]; found {
				return priority, true
			}
		}
	}
	return 0, false
}

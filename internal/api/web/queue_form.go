package web

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"heddle/internal/api/httpx"
	"heddle/internal/api/service"
	"heddle/internal/policy"
)

// maxSiblingFields keeps a form well within the 10,000 values that net/url parses.
const maxSiblingFields = 1000

// A queueForm edits the usual keys of one written queue.
type queueForm struct {
	Path       string
	Version    int64
	Partitions []partitionFields
	// Counts hold in every partition.
	Counts []*field

	all []*field
}

type partitionFields struct {
	Name   string
	Fields []*field
	// Siblings are their capacities, which may have to add up with the queue's.
	Siblings []*field
}

// A field is one key. It is empty while the policy does not set that key.
type field struct {
	Label string
	// Key is without policy.Prefix, and Hint is what holds while it is empty.
	Key, Hint  string
	Value, Was string

	path string
}

// newQueueForm returns nil, and why, unless the caller could apply it.
func newQueueForm(c *service.Call, path string) (*queueForm, error) {
	if c.NoPageActions {
		return nil, httpx.Refuse(http.StatusForbidden, "these pages change nothing")
	}
	p, version, err := c.Loop.Policy()
	if err != nil {
		return nil, err
	}
	if err := c.Loop.CheckEdit(c.Caller, path); err != nil {
		return nil, err
	}
	q := p.Queue(path)
	if q == nil || q.Parent == nil || q.Auto != policy.NoCreation {
		return nil, httpx.Refuse(http.StatusNotFound, "%q is not a queue that the policy lists below root", path)
	}
	figures, err := c.Loop.Queue(path)
	if err != nil {
		return nil, err
	}
	f := &queueForm{Path: path, Version: version}
	withSiblings := len(q.Parent.Children)*len(figures.Partitions) <= maxSiblingFields && c.Loop.CheckEdit(c.Caller, q.Parent.Path) == nil
	for i := range figures.Partitions {
		in := &figures.Partitions[i]
		part := partitionFields{Name: in.Partition}
		add := func(label, name, hint string) {
			part.Fields = append(part.Fields, f.add(p, q, in.Partition, label, name, hint))
		}
		add("Capacity", "capacity", in.Settings.Capacity.Value)
		add("Maximum capacity", "maximum-capacity", in.Settings.Maximum.Value)
		if q.Leaf {
			add("Max AM share, 0 to 1", "maximum-am-resource-percent", in.Settings.MaxAMPercent.Value)
		}
		if q.Leaf && in.Partition == "" { // Hadoop has these for all partitions at once.
			add("Minimum user limit, %", "minimum-user-limit-percent", in.Settings.MinUserLimitPercent.Value)
			add("User limit factor", "user-limit-factor", in.Settings.UserLimitFactor.Value)
		}
		for _, sibling := range q.Parent.Children {
			if withSiblings && sibling.Path != path && sibling.Auto == policy.NoCreation && sibling.CanAccess(in.Partition) {
				part.Siblings = append(part.Siblings, f.add(p, sibling, in.Partition, sibling.Name, "capacity", "0"))
			}
		}
		f.Partitions = append(f.Partitions, part)
	}
	if q.Leaf {
		f.Counts = append(f.Counts, f.add(p, q, "", "Most applications", "maximum-applications", strconv.Itoa(figures.MaxApps)))
	}
	parallel := "no limit"
	if figures.MaxParallelApps < policy.Unlimited {
		parallel = strconv.Itoa(figures.MaxParallelApps)
	}
	f.Counts = append(f.Counts, f.add(p, q, "", "Most running at once", "max-parallel-apps", parallel))
	return f, nil
}

func (f *queueForm) add(p *policy.Policy, q *policy.Queue, partition, label, name, hint string) *field {
	key := q.Key(partition, name)
	written, set := p.Document().Lookup(key)
	if set {
		hint = "the default"
	}
	value := strings.Join(strings.Fields(written.Value), " ") // An input holds one line.
	added := &field{Label: label, Key: shortKey(key), Hint: hint, Value: value, Was: value, path: q.Path}
	f.all = append(f.all, added)
	return added
}

// fill takes the fields that the visitor changed. The others show what is in force now.
func (f *queueForm) fill(posted url.Values) {
	for _, field := range f.all {
		if value, was := strings.TrimSpace(posted.Get("set:"+field.Key)), posted.Get("was:"+field.Key); value != was {
			field.Value, field.Was = value, was
		}
	}
}

func (f *queueForm) change() *policy.Change {
	change := &policy.Change{}
	for _, field := range f.all {
		if field.Value != field.Was {
			set := policy.KeyValue{Key: strings.TrimPrefix(field.Key, field.path+"."), Value: &field.Value}
			change.Update = append(change.Update, policy.QueueChange{Path: field.path, Set: []policy.KeyValue{set}})
		}
	}
	return change
}

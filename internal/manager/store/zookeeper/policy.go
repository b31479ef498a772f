package zookeeper

import (
	"maps"
	"slices"
	"strconv"

	"heddle/internal/hadoop/conf"
	"heddle/internal/hadoop/javamap"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager/history"
	"heddle/internal/manager/record"
	"heddle/internal/policy"
)

// Paths below that of Hadoop's ZKConfigurationStore.
const (
	policyNode        = "/CONF_STORE"
	policyCounterNode = "/CONF_VERSION"
	policyLayoutNode  = "/VERSION"
)

// livePolicy returns the versions, and the document of the last.
func (l *layout) livePolicy(own map[string]ownRecord) (history.Log, *conf.Config, error) {
	var versions history.Log
	for _, key := range slices.Sorted(maps.Keys(own)) {
		v := new(record.PolicyVersion)
		if err := own[key].Decode(v); err != nil {
			return nil, nil, unreadable(l.ownPath(own[key].Record), err)
		}
		versions = append(versions, v)
	}
	if len(versions) == 0 {
		return nil, conf.New(), nil
	}
	document, err := versions.Document(versions.Current().Version)
	if err != nil {
		return nil, nil, unreadable(l.own+recordsNode+"/"+record.KindPolicy, err)
	}
	return versions, document, nil
}

// readPolicy makes a new version of whatever Hadoop has changed in its store.
func (l *layout) readPolicy(s *State, own map[string]ownRecord) error {
	at := l.PolicyPath + policyNode
	if l.PolicyPath == "" || l.tree[at].content() == nil {
		return nil
	}
	var version yarnpb.VersionProto
	if err := l.parse(l.PolicyPath+policyLayoutNode, &version); err != nil {
		return err
	} else if version.GetMajorVersion() != 0 {
		return unreadable(l.PolicyPath+policyLayoutNode, "heddle reads only version 0.x of the scheduler's store")
	}
	values, err := javamap.Decode(l.tree[at].data)
	if err != nil {
		return unreadable(at, err)
	}
	stored := conf.FromMap(values)
	versions, live, err := l.livePolicy(own)
	if err != nil || history.Fingerprint(live) == history.Fingerprint(stored) {
		return err
	}
	next := &record.PolicyVersion{
		Version: 1, Time: fromMillis(l.tree[at].stat.Modified), Author: "Hadoop", Route: record.RouteEdit,
		Comment: "Read from " + at + " in ZooKeeper", Document: slices.Collect(stored.All()),
	}
	if len(versions) > 0 {
		next.Version, next.Diff = versions.Current().Version+1, policy.Compare(live, stored)
	}
	s.repair(record.Encode(record.KindPolicy, next.Key(), next))
	return nil
}

// writePolicy gives Hadoop's store the version that is now the last in the tree.
func (l *layout) writePolicy(e *edit) error {
	if l.PolicyPath == "" {
		return nil
	}
	own, err := l.readKind(record.KindPolicy)
	if err != nil || len(own) == 0 {
		return err
	}
	_, live, err := l.livePolicy(own)
	if err != nil {
		return err
	}
	values := map[string]string{}
	for p := range live.All() {
		values[p.Key] = p.Value
	}
	if stored, _ := javamap.Decode(l.tree[l.PolicyPath+policyNode].content()); maps.Equal(stored, values) {
		return nil
	}
	count, _ := strconv.Atoi(string(l.tree[l.PolicyPath+policyCounterNode].content()))
	e.put(l.PolicyPath+policyNode, javamap.Encode(values))
	e.put(l.PolicyPath+policyCounterNode, []byte(strconv.Itoa(count+1)))
	return nil
}

// Package zookeeper elects a leader and keeps its records where Hadoop's
// ResourceManagers do, and in their format, so that either can follow the other.
//
//	/yarn-leader-election/CLUSTER      the election                          election.go
//	/rmstore/ZKRMStateRoot             Hadoop's store; its ACL is the fence  term.go
//	    RMVersionNode, EpochNode                                             layout.go
//	    RMAppRoot                      applications, with attempts below     app_read.go, app_write.go
//	    AMRMTokenSecretManagerRoot     the keys of ApplicationMasters        tokens.go
//	    RMDTSecretManagerRoot          delegation tokens and their keys      tokens.go
//	/rmstore/HeddleRoot                what only heddle stores               own.go
//	/confstore                         the policy, if Hadoop keeps it there  policy.go
//
// A term copies these nodes into a tree. Records are decoded from the tree, and a
// commit is an edit of it. Wherever the two sides differ, Hadoop's nodes win.
package zookeeper

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"heddle/internal/hadoop/wire"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager/record"
	"heddle/internal/manager/store"
	"heddle/internal/manager/tokens"
)

// The version of ZKRMStateStore's layout, which is the same from Hadoop 3.1 to 3.4.
const majorVersion, minorVersion = 1, 5

// Paths below Hadoop's root.
const (
	versionNode = "/RMVersionNode"
	epochNode   = "/EpochNode"
	fenceNode   = "/RM_ZK_FENCING_LOCK"
	appsNode    = "/RMAppRoot"
	// proxyNode came with Hadoop 3.3, as did queues that are named by their paths.
	proxyNode = "/ProxyCARoot"
)

// layout translates between records and a tree.
type layout struct {
	*Config
	tree      tree
	root, own string
}

func newLayout(c *Config) *layout {
	return &layout{Config: c, root: path.Join(c.StorePath, "ZKRMStateRoot"), own: path.Join(c.StorePath, "HeddleRoot")}
}

// ErrUnusable marks a fault of the store that waiting will not fix.
var ErrUnusable = errors.New("the store cannot be used")

type unusable struct{ error }

func (u unusable) Unwrap() []error { return []error{u.error, ErrUnusable} }

func unreadable(at string, cause any) error {
	return unusable{fmt.Errorf("the ZooKeeper node %s cannot be read: %v. Nothing was changed; repair or remove that node", at, cause)}
}

// parse leaves the message empty if there is no such node.
func (l *layout) parse(at string, into proto.Message) error {
	if err := proto.Unmarshal(l.tree[at].content(), into); err != nil {
		return unreadable(at, err)
	}
	return nil
}

// State is what the store holds.
type State struct {
	// Records are ordered as store.Store's Load promises.
	Records []store.Record
	// Lost has the cause for each running application that heddle cannot resume, by id.
	Lost map[string]string
	// Unimported, if set, is why heddle must not lead until `heddle import` has been run.
	Unimported error
	// repairs bring the nodes in line with Records.
	repairs []store.Write
}

func (s *State) add(r store.Record) { s.Records = append(s.Records, r) }

func (s *State) repair(r store.Record) {
	s.add(r)
	s.repairs = append(s.repairs, r)
}

// decode reads the tree. labels, if not nil, are those of Hadoop's own store.
func (l *layout) decode(labels *record.Labels) (*State, error) {
	s := &State{Lost: map[string]string{}}
	if err := l.checkVersion(); err != nil {
		return nil, err
	}
	own, err := l.readOwn()
	if err != nil {
		return nil, err
	}
	newest, err := l.readApps(s, own[record.KindApp])
	if err != nil {
		return nil, err
	}
	if err := l.readTokens(s); err != nil {
		return nil, err
	}
	if err := l.readPolicy(s, own[record.KindPolicy]); err != nil {
		return nil, err
	}
	if err := l.readTerm(s, own[record.KindTerm][record.OnlyKey], newest); err != nil {
		return nil, err
	}
	delete(own, record.KindApp)
	delete(own, record.KindTerm)
	if labels != nil {
		delete(own, record.KindLabels)
		s.add(record.Encode(record.KindLabels, record.OnlyKey, labels))
	}
	for _, records := range own {
		for _, r := range records {
			s.add(r.Record)
		}
	}
	slices.SortFunc(s.Records, compareRecords)
	return s, nil
}

func compareRecords(a, b store.Record) int {
	if a.Kind != b.Kind {
		return strings.Compare(a.Kind, b.Kind)
	}
	return strings.Compare(a.Key, b.Key)
}

func (l *layout) checkVersion() error {
	var v yarnpb.VersionProto
	at := l.root + versionNode
	if err := l.parse(at, &v); err != nil || l.tree[at] == nil || v.GetMajorVersion() == majorVersion {
		return err
	}
	return unusable{fmt.Errorf("the ZooKeeper node %s says that the store has version %d.%d, and heddle reads only %d.x. Nothing was changed",
		at, v.GetMajorVersion(), v.GetMinorVersion(), majorVersion)}
}

// onlyHadoopHasLed reports whether this is a store that heddle has yet to take over.
func (l *layout) onlyHadoopHasLed() bool {
	return l.tree[l.root+versionNode] != nil && l.tree[l.own] == nil
}

// readTerm gives the latest ids of either side. Hadoop stores the next epoch, and heddle the last.
func (l *layout) readTerm(s *State, own ownRecord, newestApp int64) error {
	term := record.Term{Epoch: -1}
	if own.Value != nil {
		if err := own.Decode(&term); err != nil {
			return unreadable(l.ownPath(own.Record), err)
		}
	}
	var next yarnpb.EpochProto
	if err := l.parse(l.root+epochNode, &next); err != nil {
		return err
	}
	term = record.Term{ClusterID: max(term.ClusterID, newestApp), Epoch: max(term.Epoch, next.GetEpoch()-1)}
	if term.Epoch >= 0 || len(s.Records) > 0 {
		s.add(record.Encode(record.KindTerm, record.OnlyKey, term))
	}
	return nil
}

func (l *layout) writeTerm(e *edit, w store.Write) error {
	var term record.Term
	var next yarnpb.EpochProto
	if w.Value == nil {
		return nil // the epoch never goes back
	}
	if err := w.Decode(&term); err != nil {
		return err
	}
	if err := l.parse(l.root+epochNode, &next); err != nil {
		return err
	}
	next.Epoch = new(max(next.GetEpoch(), term.Epoch+1))
	e.put(l.root+epochNode, wire.Marshal(&next))
	return nil
}

// prepare adds the nodes that every later commit counts on.
func (l *layout) prepare(e *edit) {
	e.remove(l.root + fenceNode)
	if l.tree[l.root+versionNode] == nil {
		e.put(l.root+versionNode, wire.Marshal(&yarnpb.VersionProto{MajorVersion: new(int32(majorVersion)), MinorVersion: new(int32(minorVersion))}))
		e.ensure(l.root + proxyNode)
	}
	e.ensure(l.root + epochNode)
	e.put(l.own, []byte(strconv.Itoa(store.Format)))
	e.ensure(l.own + stepNode)
}

// encode edits the tree. Each application is apart from the others, so that a large
// batch can go in several transactions; all other records go in the first.
func (l *layout) encode(e *edit, writes []store.Write) error {
	apps, launches, last := map[string]store.Write{}, map[string][]byte{}, map[[2]string]store.Write{}
	for _, w := range writes {
		switch w.Kind {
		case record.KindApp:
			apps[w.Key] = w
		case record.KindLaunch:
			launches[w.Key], _ = w.Content() // nil for a deletion
		default:
			last[[2]string{w.Kind, w.Key}] = w
		}
	}
	others := slices.SortedFunc(maps.Values(last), compareRecords)
	for _, w := range others {
		if err := l.write(e, w); err != nil {
			return err
		}
		if w.Kind == tokens.KindDelegation || w.Kind == record.KindQueue || w.Kind == record.KindLost {
			e.cut() // there can be thousands, and each stands alone
		}
	}
	if slices.ContainsFunc(others, func(w store.Write) bool { return w.Kind == record.KindPolicy }) {
		if err := l.writePolicy(e); err != nil {
			return err
		}
	}
	for _, id := range slices.Sorted(maps.Keys(apps)) {
		e.cut()
		if err := l.writeApp(e, apps[id], launches[id]); err != nil {
			return err
		}
	}
	e.cut()
	return nil
}

func (l *layout) write(e *edit, w store.Write) error {
	switch w.Kind {
	case tokens.KindKeys:
		return l.writeMasterKeys(e, w)
	case tokens.KindDelegationKey:
		return l.writeDelegationKey(e, w)
	case tokens.KindDelegation:
		return l.writeDelegation(e, w)
	case tokens.KindSequence:
		return l.writeSequence(e, w)
	}
	l.writeOwn(e, w, 0)
	if w.Kind == record.KindTerm {
		return l.writeTerm(e, w)
	}
	return nil
}

// A family is the nodes of applications, or of delegation tokens. To keep lists
// of children short, a site may give a name's last one to four digits a node of
// their own. The store holds a mixture after that setting has changed.
type family struct {
	root, splitRoot, prefix string
	split                   int
}

const maxSplit = 4

func (f family) folder(split int) string {
	if split == 0 {
		return f.root
	}
	return f.splitRoot + "/" + strconv.Itoa(split)
}

// path returns where a member is with a split. Its number is padded to four digits when it is split.
func (f family) path(suffix string, split int) string {
	if split == 0 {
		return f.root + "/" + f.prefix + suffix
	}
	name := f.prefix + fmt.Sprintf("%04s", suffix)
	return f.folder(split) + "/" + name[:len(name)-split] + "/" + name[len(name)-split:]
}

// find returns where a member is, or where a new one goes.
func (f family) find(t tree, suffix string) string {
	for split := range maxSplit + 1 {
		if at := f.path(suffix, split); t[at] != nil {
			return at
		}
	}
	return f.path(suffix, f.split)
}

func (f family) remove(e *edit, suffix string) {
	at := f.find(e.tree, suffix)
	e.remove(at)
	if parent := path.Dir(at); parent != f.root && e.tree[parent] != nil && len(e.tree[parent].children) == 0 {
		e.remove(parent)
	}
}

// member is a node's path, and its name before any split.
type member struct{ at, name string }

func (f family) members(t tree) (all []member) {
	for split := range maxSplit + 1 {
		for _, name := range t[f.folder(split)].names() {
			switch at := f.folder(split) + "/" + name; {
			case !strings.HasPrefix(name, f.prefix):
			case split == 0:
				all = append(all, member{at, name})
			default:
				for _, digits := range t[at].names() {
					all = append(all, member{at + "/" + digits, name + digits})
				}
			}
		}
	}
	return all
}

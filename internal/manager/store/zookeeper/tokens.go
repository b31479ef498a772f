package zookeeper

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/wire"
	"heddle/internal/hadoop/writable"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager/record"
	"heddle/internal/manager/store"
	"heddle/internal/manager/tokens"
)

// Paths below Hadoop's root.
const (
	masterKeysNode     = "/AMRMTokenSecretManagerRoot"
	delegationKeysNode = "/RMDTSecretManagerRoot/RMDTMasterKeysRoot"
	delegationsNode    = "/RMDTSecretManagerRoot/RMDelegationTokensRoot"
	sequenceNode       = "/RMDTSecretManagerRoot/RMDTSequentialNumber"
	keyPrefix          = "DelegationKey_"
)

func (l *layout) delegations() family {
	return family{l.root + delegationsNode, l.root + delegationsNode, "RMDelegationToken_", l.TokenSplit}
}

func (s *State) addJSON(kind, key string, value any) {
	text, _ := json.Marshal(value) // the records of package tokens always marshal
	s.add(store.Record{Kind: kind, Key: key, Value: text})
}

func (l *layout) readTokens(s *State) error {
	if err := l.readMasterKeys(s); err != nil {
		return err
	}
	if data := l.tree[l.root+sequenceNode].content(); len(data) == 4 {
		s.addJSON(tokens.KindSequence, record.OnlyKey, int32(binary.BigEndian.Uint32(data)))
	} else if len(data) > 0 {
		return unreadable(l.root+sequenceNode, "it is not a number")
	}
	keys := map[int32]token.Key{}
	for _, name := range l.tree[l.root+delegationKeysNode].names() {
		at := l.root + delegationKeysNode + "/" + name
		if !strings.HasPrefix(name, keyPrefix) || l.tree[at].data == nil {
			continue
		}
		r := writable.NewReader(l.tree[at].data)
		id, expires, secret := int32(r.Int()), r.Int(), r.Bytes()
		if r.Err() != nil {
			return unreadable(at, r.Err())
		}
		keys[id] = token.Key{ID: id, Secret: secret}
		s.addJSON(tokens.KindDelegationKey, strconv.Itoa(int(id)), tokens.DelegationKey{Format: tokens.Format, Key: keys[id], Expires: time.UnixMilli(expires)})
	}
	for _, m := range l.delegations().members(l.tree) {
		if err := l.readDelegation(s, m.at, keys); err != nil {
			return err
		}
	}
	return nil
}

func (l *layout) readMasterKeys(s *State) error {
	var keys yarnpb.AMRMTokenSecretManagerStateProto
	at := l.root + masterKeysNode
	if err := l.parse(at, &keys); err != nil || len(l.tree[at].content()) == 0 {
		return err
	}
	if len(keys.GetCurrentMasterKey().GetBytes()) == 0 {
		return unreadable(at, "it holds no key")
	}
	ring := tokens.Ring{Current: token.KeyFromProto(keys.CurrentMasterKey), Rolled: cmp.Or(fromMillis(l.tree[at].stat.Modified), time.Now())}
	if keys.NextMasterKey != nil {
		ring.Next = new(token.KeyFromProto(keys.NextMasterKey))
	}
	s.addJSON(tokens.KindKeys, tokens.MasterKeysKey, tokens.StoredKeys{Format: tokens.Format, Ring: ring})
	return nil
}

func (l *layout) readDelegation(s *State, at string, keys map[int32]token.Key) error {
	var stored yarnpb.RMDelegationTokenIdentifierDataProto
	if err := l.parse(at, &stored); err != nil || l.tree[at].data == nil {
		return err
	}
	id := stored.TokenIdentifier
	if id == nil {
		return unreadable(at, "it holds no token")
	}
	d := tokens.Delegation{
		Format: tokens.Format, Identifier: wire.Marshal(id), Renewer: id.GetRenewer(), Ends: time.UnixMilli(id.GetMaxDate()),
	}
	// Hadoop names the owner by principal. As in Hadoop, a token whose key is gone has expired.
	var ownerErr, realErr error
	if d.Owner, ownerErr = l.LocalName(id.GetOwner()); id.GetRealUser() != "" && id.GetRealUser() != id.GetOwner() {
		d.RealUser, realErr = l.LocalName(id.GetRealUser())
	}
	if key, known := keys[id.GetMasterKeyId()]; known && ownerErr == nil && realErr == nil {
		d.Password, d.Expires = key.Password(d.Identifier), time.UnixMilli(stored.GetRenewDate())
	}
	s.addJSON(tokens.KindDelegation, strconv.Itoa(int(id.GetSequenceNumber())), d)
	return nil
}

func (l *layout) writeMasterKeys(e *edit, w store.Write) error {
	var ring tokens.StoredKeys
	var keys yarnpb.AMRMTokenSecretManagerStateProto
	at := l.root + masterKeysNode
	if w.Value == nil {
		e.put(at, nil)
		return nil
	}
	if err := cmp.Or(json.Unmarshal(w.Value, &ring), l.parse(at, &keys)); err != nil {
		return w.Damaged(err)
	}
	if keys.CurrentMasterKey, keys.NextMasterKey = ring.Current.Proto(), nil; ring.Next != nil {
		keys.NextMasterKey = ring.Next.Proto()
	}
	e.put(at, wire.Marshal(&keys))
	return nil
}

func (l *layout) writeDelegationKey(e *edit, w store.Write) error {
	var key tokens.DelegationKey
	at := l.root + delegationKeysNode + "/" + keyPrefix + w.Key
	if w.Value == nil {
		e.remove(at)
		return nil
	}
	if err := json.Unmarshal(w.Value, &key); err != nil {
		return w.Damaged(err)
	}
	e.put(at, writable.AppendBytes(writable.AppendInt(writable.AppendInt(nil, int64(key.Key.ID)), key.Expires.UnixMilli()), key.Key.Secret))
	return nil
}

func (l *layout) writeSequence(e *edit, w store.Write) error {
	var last int32
	if w.Value == nil {
		return nil
	}
	if err := json.Unmarshal(w.Value, &last); err != nil {
		return w.Damaged(err)
	}
	if data := l.tree[l.root+sequenceNode].content(); len(data) == 4 {
		last = max(last, int32(binary.BigEndian.Uint32(data)))
	}
	e.put(l.root+sequenceNode, binary.BigEndian.AppendUint32(nil, uint32(last)))
	return nil
}

func (l *layout) writeDelegation(e *edit, w store.Write) error {
	if w.Value == nil {
		l.delegations().remove(e, w.Key)
		l.writeOwn(e, w, 0)
		return nil
	}
	var d tokens.Delegation
	var stored yarnpb.RMDelegationTokenIdentifierDataProto
	at, id := l.delegations().find(l.tree, w.Key), new(yarnpb.YARNDelegationTokenIdentifierProto)
	if err := cmp.Or(json.Unmarshal(w.Value, &d), proto.Unmarshal(d.Identifier, id), l.parse(at, &stored)); err != nil {
		return w.Damaged(err)
	}
	// A restored token may have a random password, which Hadoop could not check.
	if id.GetMasterKeyId() == 0 {
		l.delegations().remove(e, w.Key)
		l.writeOwn(e, w, 0)
		return nil
	}
	stored.TokenIdentifier, stored.RenewDate = id, toMillis(d.Expires)
	e.put(at, wire.Marshal(&stored))
	l.writeOwn(e, store.Write{Kind: w.Kind, Key: w.Key}, 0)
	return nil
}

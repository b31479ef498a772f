package tokens

import (
	"encoding/json"
	"strconv"
	"time"

	"heddle/internal/hadoop/token"
	"heddle/internal/manager/record"
	"heddle/internal/manager/store"
)

const (
	// KindDelegationKey holds each DelegationKey as JSON, under its id.
	KindDelegationKey = "token-delegation-key"
	// KindSequence holds the number of the last delegation token as JSON, under record.OnlyKey.
	KindSequence = "token-sequence"
)

// keyUse is how long one key signs new tokens.
const keyUse = 24 * time.Hour

// DelegationKey signs delegation tokens. heddle stores their passwords, but
// Hadoop derives each from its key, so the key must outlast the tokens.
type DelegationKey struct {
	Format  int       `json:"format"`
	Key     token.Key `json:"key"`
	Expires time.Time `json:"expires"`
}

func (ds *Delegations) recoverKey(r store.Record) error {
	var k DelegationKey
	err := decode(r, &k, &k.Format)
	ds.keys = append(ds.keys, k)
	return err
}

func (ds *Delegations) recoverSequence(r store.Record) error {
	var last int32
	err := decode(r, &last, new(0))
	ds.lastSeq = max(ds.lastSeq, last)
	return err
}

// keysFor returns the keys to keep, the last of which lasts until ends, and the writes that store them.
func (ds *Delegations) keysFor(now, ends time.Time) (keys []DelegationKey, writes []store.Write) {
	var lastID int32
	var usable *DelegationKey
	for _, k := range ds.keys {
		switch lastID = max(lastID, k.Key.ID); {
		case k.Expires.Before(now):
			writes = append(writes, store.Write{Kind: KindDelegationKey, Key: strconv.Itoa(int(k.Key.ID))})
		case usable == nil && !k.Expires.Before(ends):
			usable = &k
		default:
			keys = append(keys, k)
		}
	}
	if usable == nil {
		usable = &DelegationKey{Format, token.NewKey(lastID + 1), ends.Add(keyUse)}
		writes = append(writes, encode(KindDelegationKey, strconv.Itoa(int(lastID+1)), usable))
	}
	return append(keys, *usable), append(writes, encode(KindSequence, record.OnlyKey, ds.lastSeq))
}

func encode(kind, key string, value any) store.Write {
	text, _ := json.Marshal(value) // this package's records always marshal
	return store.Write{Kind: kind, Key: key, Value: text}
}

package store

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// EtcdConfig says where the managers of one cluster keep their state.
type EtcdConfig struct {
	Endpoints []string
	TLS       *tls.Config   // nil for plain connections
	Prefix    string        // sets one cluster's keys apart, such as /heddle/CLUSTER-ID
	Lease     time.Duration // how long a silent leader keeps its place; whole seconds
	// KeepHistory leaves compaction, which affects every user of an etcd, to the operator.
	KeepHistory bool
}

// Etcd is a connection to the etcd that managers share. Only the leader
// writes: Campaign returns its Store.
type Etcd struct {
	members *members
	config  EtcdConfig
}

// Keys below the prefix. A value is kept in numbered parts, because etcd
// refuses requests above 1.5 MiB.
const (
	leaderKey   = "leader"   // the leader's Member, on its lease
	etcdFormat  = "format"   // the store's Format
	stepKey     = "step"     // names the last transaction; see etcdTerm.transact
	recordsKeys = "records/" // + kind NUL key NUL part
	journalKeys = "journal/" // + part: the writes of a commit too large for one transaction
	sealKey     = "sealed"   // present while the journal is whole and counts as committed
)

const pageKeys = 500

// DialEtcd prepares a connection. It does not wait for etcd to answer.
func DialEtcd(config EtcdConfig) (*Etcd, error) {
	config.Prefix = strings.TrimSuffix(config.Prefix, "/") + "/"
	members, err := dialMembers(config.Endpoints, config.TLS)
	return &Etcd{members: members, config: config}, err
}

// Close drops the connection. Close any Term first.
func (e *Etcd) Close() error { return e.members.close() }

func (e *Etcd) key(name string) string { return e.config.Prefix + name }

func (e *Etcd) String() string {
	return fmt.Sprintf("the store %s in etcd at %s", e.config.Prefix, strings.Join(e.config.Endpoints, ","))
}

// Snapshot implements Election.
func (e *Etcd) Snapshot(ctx context.Context) ([]Record, error) {
	for {
		records, err := e.snapshot(ctx)
		// The moment was compacted away between two pages: take a later one.
		if !errors.Is(err, rpctypes.ErrCompacted) {
			return records, err
		}
	}
}

func (e *Etcd) snapshot(ctx context.Context) ([]Record, error) {
	format, revision, err := e.get(ctx, etcdFormat, 0)
	if err != nil || format == nil {
		return nil, err
	}
	if err := checkFormat(e.String(), string(format.Value)); err != nil {
		return nil, err
	}
	stored, err := e.readValues(ctx, recordsKeys, revision)
	if err != nil {
		return nil, err
	}
	journal, err := e.readJournal(ctx, revision)
	stored.apply(journal)
	return stored.records(), err
}

// get reads one key, at the latest revision if revision is 0, and returns the latest.
func (e *Etcd) get(ctx context.Context, name string, revision int64) (*mvccpb.KeyValue, int64, error) {
	reply, err := e.read(ctx, shortPatience, e.key(name), clientv3.WithRev(revision))
	if err != nil {
		return nil, 0, err
	}
	if len(reply.Kvs) == 0 {
		return nil, reply.Header.Revision, nil
	}
	return reply.Kvs[0], reply.Header.Revision, nil
}

func (e *Etcd) read(ctx context.Context, patience time.Duration, key string, options ...clientv3.OpOption) (reply *clientv3.GetResponse, err error) {
	err = e.members.askAny(ctx, patience, func(ctx context.Context, client *clientv3.Client) error {
		reply, err = client.Get(ctx, key, options...)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", e, err)
	}
	return reply, nil
}

// readValues joins the parts of every value below a folder of keys, page by page.
func (e *Etcd) readValues(ctx context.Context, folder string, revision int64) (contents, error) {
	values, prefix := contents{}, e.key(folder)
	for from := prefix; ; {
		page, err := e.read(ctx, longPatience, from, clientv3.WithRange(clientv3.GetPrefixRangeEnd(prefix)),
			clientv3.WithRev(revision), clientv3.WithLimit(pageKeys))
		if err != nil {
			return nil, err
		}
		for _, kv := range page.Kvs {
			end := bytes.LastIndexByte(kv.Key, 0)
			if end < len(prefix) {
				return nil, damaged(e.String(), fmt.Sprintf("key %q is not a record's", kv.Key))
			}
			name := string(kv.Key[len(prefix):end])
			if values[name] == nil {
				values[name] = []byte{}
			}
			values[name] = append(values[name], kv.Value...)
			from = string(kv.Key) + "\x00"
		}
		if !page.More {
			return values, nil
		}
	}
}

// readJournal returns the writes that are committed but perhaps not yet in place.
func (e *Etcd) readJournal(ctx context.Context, revision int64) ([]Write, error) {
	seal, _, err := e.get(ctx, sealKey, revision)
	if err != nil || seal == nil {
		return nil, err
	}
	journal, err := e.readValues(ctx, journalKeys, revision)
	if err != nil {
		return nil, err
	}
	return ReadBackup(bytes.NewReader(journal[""]), "the journal of "+e.String())
}

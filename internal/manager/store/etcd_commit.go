package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Safely inside etcd's default limits of 128 operations and 1.5 MiB.
const (
	partBytes = 512 << 10
	txnBytes  = 1 << 20
	txnOps    = 120
)

// Load implements Store. It waits out an etcd that does not answer, as while
// that elects a leader of its own, for as long as the term lasts.
func (t *etcdTerm) Load(ctx context.Context) ([]Record, error) {
	for ; t.Held(); pause(t.ctx, retryPause) {
		if records, err := t.etcd.Snapshot(ctx); ctx.Err() != nil || !isSilence(err) {
			return records, err
		}
	}
	return nil, ErrDeposed
}

// Commit implements Store. It runs to a known outcome or to the term's end,
// whatever becomes of ctx, since a write that was sent cannot be called back.
//
// Writes that fit one transaction are just made. More go to a journal first,
// and count as committed once it is sealed: readers lay it over the records.
func (t *etcdTerm) Commit(_ context.Context, writes []Write) error {
	if err := checkWrites(writes); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.settle(); err != nil {
		return err
	}
	writes = lastWrites(writes)
	if txns := transactions(t.recordOps(writes)); len(txns) <= 1 {
		return t.transactAll(txns)
	}
	var journal bytes.Buffer
	if err := WriteBackup(&journal, writes); err != nil {
		return err
	}
	ops := append(valueOps(t.etcd.key(journalKeys), journal.Bytes()), clientv3.OpPut(t.etcd.key(sealKey), ""))
	if err := t.transactAll(transactions(ops)); err != nil {
		return err
	}
	t.unsettled = writes
	_ = t.settle() // the next commit, or the next leader, tries again
	return nil
}

// settle puts the sealed journal's writes in place, then drops it.
func (t *etcdTerm) settle() error {
	if t.unsettled == nil {
		return nil
	}
	ops := append(t.recordOps(t.unsettled), clientv3.OpDelete(t.etcd.key(sealKey)))
	ops = append(ops, valueOps(t.etcd.key(journalKeys), nil)...)
	if err := t.transactAll(transactions(ops)); err != nil {
		return err
	}
	t.unsettled = nil
	return nil
}

func (t *etcdTerm) recordOps(writes []Write) []clientv3.Op {
	var ops []clientv3.Op
	for _, w := range writes {
		ops = append(ops, valueOps(t.etcd.key(recordsKeys)+nameOf(w), w.Value)...)
	}
	return ops
}

// valueOps writes a value's parts, and deletes any further parts of an older one.
func valueOps(key string, value []byte) []clientv3.Op {
	var ops []clientv3.Op
	nextPart := func() string { return fmt.Sprintf("%s\x00%06d", key, len(ops)) }
	for part := range slices.Chunk(value, partBytes) {
		ops = append(ops, clientv3.OpPut(nextPart(), string(part)))
	}
	if value != nil && len(value) == 0 {
		ops = append(ops, clientv3.OpPut(nextPart(), ""))
	}
	return append(ops, clientv3.OpDelete(nextPart(), clientv3.WithRange(key+"\x01")))
}

// transactions cuts ops, in order, into groups that etcd accepts.
func transactions(ops []clientv3.Op) [][]clientv3.Op {
	var txns [][]clientv3.Op
	size := 0
	for _, op := range ops {
		opSize := len(op.KeyBytes()) + len(op.RangeBytes()) + len(op.ValueBytes())
		if len(txns) == 0 || len(txns[len(txns)-1]) == txnOps || size+opSize > txnBytes {
			txns, size = append(txns, nil), 0
		}
		txns[len(txns)-1] = append(txns[len(txns)-1], op)
		size += opSize
	}
	return txns
}

func (t *etcdTerm) transactAll(txns [][]clientv3.Op) error {
	for _, ops := range txns {
		if err := t.transact(ops); err != nil {
			return err
		}
	}
	return nil
}

func (t *etcdTerm) stepName(n int) string { return fmt.Sprintf("%x/%d", t.lease, n) }

// transact applies ops exactly once, and only while this term leads. Each
// transaction moves the step key on from its predecessor's name to its own, so
// one whose reply was lost can be sent again, and a late copy changes nothing.
func (t *etcdTerm) transact(ops []clientv3.Op) error {
	step, next := t.etcd.key(stepKey), t.stepName(t.steps+1)
	fence := []clientv3.Cmp{
		clientv3.Compare(clientv3.CreateRevision(t.etcd.key(leaderKey)), "=", t.revision),
		clientv3.Compare(clientv3.Value(step), "=", t.stepName(t.steps)),
	}
	ops = append(ops, clientv3.OpPut(step, next))
	for inDoubt := false; t.Held(); pause(t.ctx, retryPause) {
		reply, err := t.etcd.txn(t.ctx, fence, ops...)
		if err == nil && reply.Succeeded {
			t.steps++
			t.compactIfDue(ops, reply.Header.Revision)
			return nil
		}
		// Even a refusal for lack of space can follow a write that was made.
		last, _, readErr := t.etcd.get(t.ctx, stepKey, 0)
		switch {
		case readErr != nil:
			inDoubt = true
		case last != nil && string(last.Value) == next:
			t.steps++
			return nil
		case err == nil || (inDoubt && isRefusal(err)):
			t.end()
		case isRefusal(err):
			return fmt.Errorf("writing to %s: %w", t.etcd, err)
		default:
			inDoubt = true
		}
	}
	return ErrDeposed
}

// txn sends one transaction, once.
func (e *Etcd) txn(ctx context.Context, conditions []clientv3.Cmp, ops ...clientv3.Op) (reply *clientv3.TxnResponse, err error) {
	err = e.members.askOne(ctx, shortPatience, func(ctx context.Context, client *clientv3.Client) error {
		reply, err = client.Txn(ctx).If(conditions...).Then(ops...).Commit()
		return err
	})
	return reply, err
}

// isRefusal reports whether etcd answered no, as opposed to not answering.
func isRefusal(err error) bool {
	code := codeOf(err)
	return code == codes.ResourceExhausted || code == codes.InvalidArgument || code == codes.PermissionDenied
}

// isSilence reports whether etcd could not answer for now.
func isSilence(err error) bool {
	code := codeOf(err)
	return errors.Is(err, context.DeadlineExceeded) || code == codes.DeadlineExceeded || code == codes.Unavailable
}

func codeOf(err error) codes.Code {
	if known, ok := errors.AsType[rpctypes.EtcdError](err); ok {
		return known.Code()
	}
	return status.Code(err)
}

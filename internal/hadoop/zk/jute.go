package zk

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// maxReply bounds one reply. It is far above any jute.maxbuffer in use.
const maxReply = 128 << 20

// message is a request in ZooKeeper's encoding, which is called Jute.
type message []byte

func (m message) int(n int32) message   { return binary.BigEndian.AppendUint32(m, uint32(n)) }
func (m message) long(n int64) message  { return binary.BigEndian.AppendUint64(m, uint64(n)) }
func (m message) text(s string) message { return append(m.int(int32(len(s))), s...) }

func (m message) bool(b bool) message {
	if b {
		return append(m, 1)
	}
	return append(m, 0)
}

// bytes keeps nil apart from empty, as Hadoop does when it reads a node.
func (m message) bytes(b []byte) message {
	if b == nil {
		return m.int(-1)
	}
	return append(m.int(int32(len(b))), b...)
}

func (m message) acl(acl []ACL) message {
	m = m.int(int32(len(acl)))
	for _, entry := range acl {
		m = m.int(entry.Rights).text(entry.Scheme).text(entry.ID)
	}
	return m
}

// reply reads the same encoding. Past its end it gives zeros, and sets err.
type reply struct {
	rest []byte
	err  error
}

func (r *reply) take(n int) []byte {
	if n > len(r.rest) {
		r.rest, r.err = nil, errors.New("a reply of ZooKeeper's is cut short")
		return make([]byte, min(n, 8))
	}
	taken := r.rest[:n:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *reply) int() int32  { return int32(binary.BigEndian.Uint32(r.take(4))) }
func (r *reply) long() int64 { return int64(binary.BigEndian.Uint64(r.take(8))) }
func (r *reply) bool() bool  { return r.take(1)[0] != 0 }

func (r *reply) bytes() []byte {
	if n := r.int(); n >= 0 {
		return r.take(int(n))
	}
	return nil
}

func (r *reply) stat() (s Stat) {
	r.take(24)
	s.Modified, s.Version, s.ChildVersion = r.long(), r.int(), r.int()
	r.int()
	s.Owner = r.long()
	r.int()
	s.Children = r.int()
	r.long()
	return s
}

func readFrame(from io.Reader) (*reply, error) {
	var header [4]byte
	if _, err := io.ReadFull(from, header[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(header[:])
	if size > maxReply {
		return nil, fmt.Errorf("it announces a reply of %d bytes, so it is not ZooKeeper's client port", size)
	}
	r := &reply{rest: make([]byte, size)}
	_, err := io.ReadFull(from, r.rest)
	return r, err
}

func frame(xid, op int32, body message) []byte {
	return append(make(message, 0, 12+len(body)).int(int32(8+len(body))).int(xid).int(op), body...)
}

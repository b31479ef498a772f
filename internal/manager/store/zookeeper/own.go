package zookeeper

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strconv"

	"heddle/internal/manager/store"
)

// Paths below heddle's root, whose own data is store.Format.
const (
	// stepNode has its version raised by every transaction.
	stepNode = "/step"
	// recordsNode has a child for each kind, and below that one for each key.
	recordsNode = "/records"
)

// A record's node has one of these bytes, then four of ownRecord.sum, then the value.
const (
	plain      = 1
	compressed = 2
	ownHeader  = 5
	// compressFrom spares applications' usual records, of which a term reads thousands.
	compressFrom = 16 << 10
)

// ownRecord is a record in heddle's subtree.
type ownRecord struct {
	store.Record
	// sum is, for an application, that of Hadoop's nodes as heddle left them.
	sum uint32
}

func (l *layout) ownPath(r store.Record) string {
	return l.own + recordsNode + "/" + url.PathEscape(r.Kind) + "/" + url.PathEscape(r.Key)
}

// readOwn returns heddle's records by kind and key.
func (l *layout) readOwn() (map[string]map[string]ownRecord, error) {
	if root := l.tree[l.own]; root != nil {
		if format, err := strconv.Atoi(string(root.data)); err != nil {
			return nil, unreadable(l.own, "it has no format mark")
		} else if format > store.Format {
			return nil, unusable{fmt.Errorf("the ZooKeeper node %s has format %d, from a newer heddle; this one reads up to format %d", l.own, format, store.Format)}
		}
	}
	own := map[string]map[string]ownRecord{}
	for _, kind := range l.tree[l.own+recordsNode].names() {
		var err error
		if own[kind], err = l.readKind(kind); err != nil {
			return nil, err
		}
	}
	return own, nil
}

func (l *layout) readKind(kind string) (map[string]ownRecord, error) {
	folder, records := l.own+recordsNode+"/"+kind, map[string]ownRecord{}
	for _, name := range l.tree[folder].names() {
		r, err := unpack(l.tree[folder+"/"+name].data)
		if r.Kind = kind; err == nil {
			r.Key, err = url.PathUnescape(name)
		}
		if err != nil {
			return nil, unreadable(folder+"/"+name, err)
		}
		records[r.Key] = r
	}
	return records, nil
}

func unpack(data []byte) (r ownRecord, err error) {
	if len(data) < ownHeader || data[0] != plain && data[0] != compressed {
		return r, errors.New("it is not a record of heddle's")
	}
	r.sum, r.Value = binary.BigEndian.Uint32(data[1:]), data[ownHeader:]
	if data[0] == compressed {
		var unzipped io.Reader
		if unzipped, err = zlib.NewReader(bytes.NewReader(r.Value)); err == nil {
			r.Value, err = io.ReadAll(io.LimitReader(unzipped, store.MaxValueBytes))
		}
	}
	return r, err
}

func pack(value []byte, sum uint32) []byte {
	if len(value) < compressFrom {
		return append(binary.BigEndian.AppendUint32([]byte{plain}, sum), value...)
	}
	data := bytes.NewBuffer(binary.BigEndian.AppendUint32([]byte{compressed}, sum))
	zipped := zlib.NewWriter(data)
	_, _ = zipped.Write(value) // a buffer takes everything
	_ = zipped.Close()
	return data.Bytes()
}

func (l *layout) writeOwn(e *edit, w store.Write, sum uint32) {
	if w.Value == nil {
		e.remove(l.ownPath(w))
	} else {
		e.put(l.ownPath(w), pack(w.Value, sum))
	}
}

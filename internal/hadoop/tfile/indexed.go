package tfile

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/zlib"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"heddle/internal/hadoop/yarnid"
)

// A file in the indexed format is a mark, each log on its own, an index, the
// index's length, and the mark again. The mark is a hash of the application's id.
const (
	indexedTail  = 4 + sha256.Size
	maxIndex     = 64 << 20 // the size at which Hadoop warns
	indexPackage = "org.apache.hadoop.yarn.logaggregation.filecontroller.ifile.LogAggregationIndexedFileController$"

	javaText = "Ljava/lang/String;"
)

var (
	accessClass = &javaClass{name: "org.apache.hadoop.yarn.api.records.ApplicationAccessType", flags: serializable | isEnum, parent: enumClass}
	indexClass  = &javaClass{indexPackage + "IndexedLogsMeta", 5439875373, serializable, []javaField{
		{"version", "I"}, {"acls", "Ljava/util/Map;"}, {"compressName", javaText}, {"logMetas", "Ljava/util/List;"}, {"nodeId", javaText}, {"user", javaText},
	}, nil}
	uploadClass = &javaClass{indexPackage + "IndexedPerAggregationLogMeta", 3929298383, serializable, []javaField{
		{"uploadTimeStamp", "J"}, {"logMetas", "Ljava/util/Map;"}, {"remoteNodeLogFileName", javaText},
	}, nil}
	entryClass = &javaClass{indexPackage + "IndexedFileLogMeta", 1, serializable, []javaField{
		{"fileCompressedSize", "J"}, {"fileSize", "J"}, {"lastModifiedTime", "J"}, {"startIndex", "J"}, {"containerId", javaText}, {"fileName", javaText},
	}, nil}
)

// IndexedWriter writes one file in the indexed format, as Writer does a TFile.
type IndexedWriter struct {
	out    *bufio.Writer
	file   counter
	header Header
	node   string
	codec  string
	mark   [sha256.Size]byte

	containers []string
	entries    map[string][]any
}

// NewIndexedWriter starts the file of an application on the node host:port.
func NewIndexedWriter(out io.Writer, header Header, compress bool, app yarnid.App, node string) (*IndexedWriter, error) {
	if err := header.check(); err != nil {
		return nil, err
	}
	w := &IndexedWriter{out: bufio.NewWriterSize(out, chunkSize), header: header, node: node, codec: plain, mark: sha256.Sum256([]byte(app.String())), entries: map[string][]any{}}
	if compress {
		w.codec = compressed
	}
	w.file.Writer = w.out
	w.file.put(w.mark[:])
	return w, nil
}

// Add writes one log, of log.Size bytes at most.
func (w *IndexedWriter) Add(log Log, content io.Reader) error {
	start, content := w.file.n, io.LimitReader(content, log.Size)
	var size int64
	var err error
	if w.codec == plain {
		size, err = io.Copy(&w.file, content)
	} else {
		packer := zlib.NewWriter(&w.file)
		size, err = io.Copy(packer, content)
		err = errors.Join(err, packer.Close())
	}
	if w.entries[log.Container] == nil {
		w.containers = append(w.containers, log.Container)
	}
	w.entries[log.Container] = append(w.entries[log.Container], &javaObject{class: entryClass, fields: map[string]any{
		"containerId": log.Container, "fileName": log.Name, "fileSize": size, "lastModifiedTime": log.Modified,
		"startIndex": start, "fileCompressedSize": w.file.n - start,
	}})
	return err
}

// Close writes the index. It does not close the underlying writer.
func (w *IndexedWriter) Close() error {
	var byContainer []any
	for _, id := range w.containers {
		byContainer = append(byContainer, id, javaList(w.entries[id]))
	}
	upload := &javaObject{class: uploadClass, fields: map[string]any{
		"uploadTimeStamp": time.Now().UnixMilli(), "logMetas": javaMap(byContainer), "remoteNodeLogFileName": FileName(w.node),
	}}
	index := appendJava([]byte(javaStream), &javaObject{class: indexClass, fields: map[string]any{
		"version": int64(1), "user": w.header.Owner, "nodeId": w.node, "compressName": w.codec, "logMetas": javaList([]any{upload}),
		"acls": javaMap([]any{javaEnum{accessClass, viewACL}, w.header.ViewACL, javaEnum{accessClass, modifyACL}, w.header.ModifyACL}),
	}})
	w.file.put(append(binary.BigEndian.AppendUint32(index, uint32(len(index))), w.mark[:]...))
	return w.out.Flush()
}

// IndexedReader reads a file in the indexed format, as Reader does a TFile.
type IndexedReader struct {
	Header Header

	file    io.ReadSeeker
	codec   string
	pending []*javaObject
	open    *javaObject
	content io.Reader // nil until the open log is first read
}

// NewIndexedReader opens a file that heddle or Hadoop wrote. Its index ends at
// end, which is the file's size unless Hadoop is adding to it.
func NewIndexedReader(file io.ReadSeeker, end int64) (*IndexedReader, error) {
	index, err := readJavaIndex(file, end)
	if err != nil {
		return nil, fmt.Errorf("not a complete aggregated log in the indexed format: %w", err)
	}
	r := &IndexedReader{file: file, codec: index.text("compressName"), Header: Header{Owner: index.text("user")}}
	if r.codec != plain && r.codec != compressed {
		return nil, fmt.Errorf("it is compressed with %.20q, and heddle reads only gz", r.codec)
	}
	for pair := range slices.Chunk(contentsOf(index.fields["acls"]), 2) {
		if acl, _ := pair[len(pair)-1].(string); pair[0] == any(viewACL) {
			r.Header.ViewACL = acl
		} else {
			r.Header.ModifyACL = acl
		}
	}
	// An object may be referred to any number of times, but a real index names each once.
	seen := map[*javaObject]bool{}
	once := func(value any) []*javaObject {
		collection, _ := value.(*javaObject)
		if collection == nil || seen[collection] {
			return nil
		}
		seen[collection] = true
		return objectsOf(collection)
	}
	for _, upload := range once(index.fields["logMetas"]) {
		for _, files := range once(upload.fields["logMetas"]) {
			r.pending = append(r.pending, once(files)...)
		}
	}
	slices.SortStableFunc(r.pending, func(a, b *javaObject) int { return cmp.Compare(a.text("containerId"), b.text("containerId")) })
	return r, nil
}

func readJavaIndex(file io.ReadSeeker, end int64) (*javaObject, error) {
	if _, err := file.Seek(end-indexedTail, io.SeekStart); err != nil {
		return nil, err
	}
	var size uint32
	if err := binary.Read(file, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size > maxIndex || int64(size) > end-indexedTail {
		return nil, errors.New("it does not end with an index")
	}
	if _, err := file.Seek(end-indexedTail-int64(size), io.SeekStart); err != nil {
		return nil, err
	}
	r := javaReader{decoder: newDecoder(io.LimitReader(file, int64(size)))}
	if !bytes.Equal(r.bytes(int64(len(javaStream))), []byte(javaStream)) {
		return nil, errors.New("it does not end with an index")
	}
	index, ok := r.value().(*javaObject)
	if r.err == nil && !ok {
		return nil, errors.New("its index is empty")
	}
	return index, r.err
}

// Next moves to the next log, which Read then reads. It returns io.EOF after the last.
func (r *IndexedReader) Next() (Log, error) {
	if len(r.pending) == 0 {
		return Log{}, io.EOF
	}
	r.open, r.pending, r.content = r.pending[0], r.pending[1:], nil
	return Log{Container: r.open.text("containerId"), Name: r.open.text("fileName"), Size: r.open.number("fileSize"), Modified: r.open.number("lastModifiedTime")}, nil
}

func (r *IndexedReader) Read(p []byte) (int, error) {
	if r.content == nil {
		_, err := r.file.Seek(r.open.number("startIndex"), io.SeekStart)
		stored := io.LimitReader(r.file, r.open.number("fileCompressedSize"))
		if err == nil && r.codec == compressed && r.open.number("fileSize") > 0 {
			stored, err = zlib.NewReader(stored)
		}
		if err != nil {
			return 0, err
		}
		r.content = io.LimitReader(stored, r.open.number("fileSize"))
	}
	return r.content.Read(p)
}

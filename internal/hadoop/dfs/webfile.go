package dfs

import (
	"context"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// webReader asks for a file from wherever the last seek left it.
type webReader struct {
	fs           *webFS
	path         string
	size, offset int64
	body         io.ReadCloser
}

func (f *webFS) Open(path string) (io.ReadSeekCloser, error) {
	info, err := f.Stat(path)
	if err != nil {
		return nil, err
	}
	return &webReader{fs: f, path: path, size: info.Size()}, nil
}

func (r *webReader) Read(p []byte) (int, error) {
	if r.offset >= r.size {
		return 0, io.EOF
	}
	if r.body == nil {
		if err := r.request(); err != nil {
			return 0, err
		}
	}
	n, err := r.body.Read(p)
	if r.offset += int64(n); err == io.EOF && r.offset < r.size {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

func (r *webReader) request() error {
	response, err := r.fs.ask(http.MethodGet, "OPEN", r.path, url.Values{"offset": {strconv.FormatInt(r.offset, 10)}})
	if err == nil && response.StatusCode != http.StatusOK { // a NameNode sends us on; a gateway answers itself
		_ = response.Body.Close()
		response, err = r.fs.send(r.fs.dataNode, http.MethodGet, response.Header.Get("Location"), nil)
	}
	if err == nil {
		r.body = response.Body
	}
	return err
}

func (r *webReader) Seek(offset int64, whence int) (int64, error) {
	offset += map[int]int64{io.SeekCurrent: r.offset, io.SeekEnd: r.size}[whence]
	if offset < 0 {
		return 0, &fs.PathError{Op: "seek", Path: r.path, Err: fs.ErrInvalid}
	}
	if offset != r.offset {
		_ = r.Close()
	}
	r.offset = offset
	return offset, nil
}

func (r *webReader) Close() error {
	body := r.body
	if r.body = nil; body == nil {
		return nil
	}
	return body.Close()
}

// webWriter streams a file as the body of one request.
type webWriter struct {
	*io.PipeWriter
	done chan struct{}
	err  error
}

func (f *webFS) Create(path string, perm fs.FileMode) (io.WriteCloser, error) {
	redirect, err := f.ask(http.MethodPut, "CREATE", path, permission(perm))
	if err != nil {
		return nil, err
	}
	_ = redirect.Body.Close()
	content, pipe := io.Pipe()
	w := &webWriter{PipeWriter: pipe, done: make(chan struct{})}
	go func() {
		defer close(w.done)
		if response, err := f.send(f.dataNode, http.MethodPut, redirect.Header.Get("Location"), content); err != nil {
			w.err = &fs.PathError{Op: "create", Path: path, Err: err}
		} else {
			_ = response.Body.Close()
		}
		content.CloseWithError(w.err)
	}()
	return w, nil
}

func (w *webWriter) Close() error {
	_ = w.PipeWriter.Close()
	<-w.done
	return w.err
}

// watchdog cancels a request once no data has moved for stallTimeout.
type watchdog struct {
	timer  *time.Timer
	cancel context.CancelCauseFunc
}

func (d *watchdog) stop() {
	d.timer.Stop()
	d.cancel(nil)
}

type fedReader struct {
	reader io.Reader
	dog    *watchdog
}

func (r fedReader) Read(p []byte) (int, error) {
	r.dog.timer.Reset(stallTimeout)
	return r.reader.Read(p)
}

type fedBody struct {
	fedReader
	body io.Closer
}

func (b fedBody) Close() error {
	defer b.dog.stop()
	return b.body.Close()
}

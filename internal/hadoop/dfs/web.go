package dfs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"heddle/internal/hadoop/ipc"
)

// webFS speaks WebHDFS. It uses transports and not an http.Client, whose errors
// quote the URL, and with it the user's token.
type webFS struct {
	ctx                context.Context
	site               site
	identity           url.Values
	nameNode, dataNode http.RoundTripper
}

// Bounds on answers. A user can name any server, in a token for example.
const (
	maxListing = 256 << 20
	maxAnswer  = 1 << 20
)

// ask sends an operation to the active NameNode.
func (f *webFS) ask(method, op, path string, query url.Values) (response *http.Response, err error) {
	all := url.Values{"op": {op}}
	maps.Copy(all, query)
	maps.Copy(all, f.identity)
	u := url.URL{Scheme: "http", Path: "/webhdfs/v1" + path, RawQuery: all.Encode()}
	if f.site.name == "swebhdfs" {
		u.Scheme = "https"
	}
	err = f.site.onActive(f.ctx, func(address string) (bool, error) {
		u.Host = address
		response, err = f.send(f.nameNode, method, u.String(), nil)
		return ipc.Transient(err), err
	})
	// Over HTTP an Observer answers reads itself, and may not know of a new file yet.
	for i := 0; i < len(f.site.addresses) && method == http.MethodGet && errors.Is(err, fs.ErrNotExist); i++ {
		if u.Host = f.site.addresses[i]; i == f.site.active {
			continue
		}
		if other, otherErr := f.send(f.nameNode, method, u.String(), nil); otherErr == nil {
			response, err, f.site.active = other, nil, i
		}
	}
	if err != nil {
		return nil, &fs.PathError{Op: strings.ToLower(op), Path: path, Err: err}
	}
	return response, nil
}

func (f *webFS) send(transport http.RoundTripper, method, address string, body io.Reader) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(f.ctx)
	dog := &watchdog{timer: time.AfterFunc(stallTimeout, func() { cancel(context.DeadlineExceeded) }), cancel: cancel}
	if body != nil {
		body = fedReader{body, dog}
	}
	request, err := http.NewRequestWithContext(ctx, method, address, body)
	if err != nil {
		dog.stop()
		return nil, errors.New("the address of the NameNode or DataNode is malformed")
	}
	request.Header.Set("X-XSRF-HEADER", `""`) // for clusters that guard against cross-site requests
	request.Header.Set("Content-Type", "application/octet-stream")
	response, err := transport.RoundTrip(request)
	if err != nil {
		dog.stop()
		return nil, err
	}
	response.Body = fedBody{fedReader{response.Body, dog}, response.Body}
	if response.StatusCode >= http.StatusBadRequest {
		defer response.Body.Close()
		return nil, remoteError(response)
	}
	return response, nil
}

func remoteError(response *http.Response) error {
	var body struct {
		RemoteException struct{ JavaClassName, Message string }
	}
	if json.NewDecoder(io.LimitReader(response.Body, maxAnswer)).Decode(&body) != nil || body.RemoteException.JavaClassName == "" {
		if response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden {
			return fmt.Errorf("%w: the server answered %s", fs.ErrPermission, response.Status)
		}
		return fmt.Errorf("the server answered %s", response.Status)
	}
	err := &ipc.Error{Class: ipc.Class(body.RemoteException.JavaClassName), Message: body.RemoteException.Message}
	switch err.Class {
	case "java.io.FileNotFoundException":
		return fs.ErrNotExist
	case "org.apache.hadoop.fs.FileAlreadyExistsException":
		return fs.ErrExist
	case ipc.AccessControl:
		return fmt.Errorf("%w: %w", fs.ErrPermission, err)
	}
	if strings.Contains(err.Message, "StandbyException") { // as a standby wraps it when shown a token
		err.Class = ipc.Standby
	}
	return err
}

// do carries out an operation whose answer, if result is not nil, is JSON.
func (f *webFS) do(method, op, path string, query url.Values, result any) error {
	response, err := f.ask(method, op, path, query)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if result == nil {
		return nil
	}
	limit := int64(maxAnswer)
	if op == "LISTSTATUS" {
		limit = maxListing
	}
	return json.NewDecoder(http.MaxBytesReader(nil, response.Body, limit)).Decode(result)
}

func (f *webFS) Stat(path string) (fs.FileInfo, error) {
	var answer struct{ FileStatus webStatus }
	if err := f.do(http.MethodGet, "GETFILESTATUS", path, nil, &answer); err != nil {
		return nil, err
	}
	answer.FileStatus.PathSuffix = path[strings.LastIndexByte(path, '/')+1:]
	return answer.FileStatus, nil
}

func (f *webFS) ReadDir(path string) (infos []fs.FileInfo, err error) {
	var answer struct {
		FileStatuses struct{ FileStatus []webStatus }
	}
	err = f.do(http.MethodGet, "LISTSTATUS", path, nil, &answer)
	for _, status := range answer.FileStatuses.FileStatus {
		infos = append(infos, status)
	}
	return infos, err
}

func (f *webFS) MkdirAll(path string, perm fs.FileMode) error {
	return f.do(http.MethodPut, "MKDIRS", path, permission(perm), nil)
}

func (f *webFS) Rename(from, to string) error {
	return f.do(http.MethodPut, "RENAME", from, url.Values{"destination": {to}, "renameoptions": {"OVERWRITE"}}, nil)
}

func (f *webFS) RemoveAll(path string) error {
	return f.do(http.MethodDelete, "DELETE", path, url.Values{"recursive": {"true"}}, nil)
}

func (f *webFS) Close() error { return nil }

func permission(mode fs.FileMode) url.Values {
	return url.Values{"permission": {strconv.FormatUint(uint64(unixMode(mode)), 8)}}
}

// webStatus is WebHDFS's FileStatus.
type webStatus struct {
	PathSuffix, Type, Permission string
	Length, ModificationTime     int64
}

func (s webStatus) Name() string       { return s.PathSuffix }
func (s webStatus) Size() int64        { return s.Length }
func (s webStatus) ModTime() time.Time { return time.UnixMilli(s.ModificationTime) }
func (s webStatus) IsDir() bool        { return s.Type == "DIRECTORY" }
func (s webStatus) Sys() any           { return nil }

func (s webStatus) Mode() fs.FileMode {
	bits, _ := strconv.ParseUint(s.Permission, 8, 16) // if it is malformed, nothing is allowed
	if s.IsDir() {
		return fs.FileMode(bits).Perm() | fs.ModeDir
	}
	return fs.FileMode(bits).Perm()
}

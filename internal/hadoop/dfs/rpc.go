package dfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"sync/atomic"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"heddle/internal/hadoop/ipc"
)

const nameNodeProtocol = "org.apache.hadoop.hdfs.protocol.ClientProtocol"

// rpcFS leaves HDFS's own protocols to a library, but not authentication: the
// library cannot log in with a token, nor protect a connection that did. So it
// is handed connections that package ipc has already opened. Nor does it wait for
// a failover, or know an Observer, so it is told of one NameNode at a time.
type rpcFS struct {
	connector *Connector
	site      site
	login     ipc.Login
	ctx       context.Context
	cancel    context.CancelFunc

	client *hdfs.Client // nil between NameNodes
	lost   *atomic.Bool // the library has given up client's connection
}

func (c *Connector) openRPC(ctx context.Context, s site, login ipc.Login) (FS, error) {
	f := &rpcFS{connector: c, site: s, login: login}
	f.ctx, f.cancel = context.WithCancel(ctx)
	if err := f.do(func() error { return nil }); err != nil {
		f.cancel()
		return nil, fmt.Errorf("hdfs://%s: %w", s.authority, err)
	}
	return f, nil
}

// do runs an operation on f.client, once that is connected to the active NameNode.
func (f *rpcFS) do(operation func() error) error {
	return f.site.onActive(f.ctx, func(address string) (bool, error) {
		if f.client == nil {
			if err := f.connect(address); err != nil {
				return ipc.Transient(err), err
			}
		}
		err := explain(operation())
		// The library hangs up on a standby, and its errors keep no cause.
		moveOn := err != nil && (f.lost.Load() || errors.Is(err, ipc.Observer) || errors.Is(err, ipc.Retriable))
		if moveOn {
			f.disconnect()
		}
		return moveOn, err
	})
}

func (f *rpcFS) connect(address string) error {
	stream, err := ipc.Connect(f.ctx, address, nameNodeProtocol, f.login)
	if err != nil {
		return err
	}
	conn := watch(f.ctx, stream, handshakeWrites)
	f.lost = &conn.closed
	f.client, err = hdfs.NewClient(hdfs.ClientOptions{
		Addresses:                          []string{address},
		User:                               f.login.User,
		UseDatanodeHostname:                f.connector.DataNodesByName,
		DataTransferProtection:             f.connector.DataProtection,
		SkipSaslForPrivilegedDatanodePorts: f.connector.DataProtection != "",
		DatanodeRecovery:                   true,
		NamenodeDialFunc: func(context.Context, string, string) (net.Conn, error) {
			if conn.closed.Load() {
				return nil, errors.New("the connection to the NameNode was lost")
			}
			return conn, nil
		},
		DatanodeDialFunc: func(_ context.Context, network, address string) (net.Conn, error) {
			socket, err := (&net.Dialer{Timeout: 20 * time.Second}).DialContext(f.ctx, network, address)
			if err != nil {
				return nil, err
			}
			return watch(f.ctx, socket, 0), nil
		},
	})
	return err
}

func (f *rpcFS) disconnect() {
	if f.client != nil {
		_ = f.client.Close() // nothing is waiting to be sent
		f.client = nil
	}
}

// handshakeWrites is how many writes the library makes to open a connection:
// the opening bytes, and the frame that names the user.
const handshakeWrites = 2

// watchedConn fails when its context ends or its peer stalls.
type watchedConn struct {
	net.Conn
	unwatch func() bool
	discard int // writes still to drop
	closed  atomic.Bool
}

func watch(ctx context.Context, conn net.Conn, discard int) *watchedConn {
	return &watchedConn{Conn: conn, unwatch: context.AfterFunc(ctx, func() { _ = conn.Close() }), discard: discard}
}

func (c *watchedConn) Read(p []byte) (int, error) {
	_ = c.SetReadDeadline(time.Now().Add(stallTimeout))
	return c.Conn.Read(p)
}

func (c *watchedConn) Write(p []byte) (int, error) {
	if c.discard > 0 {
		c.discard--
		return len(p), nil
	}
	_ = c.SetWriteDeadline(time.Now().Add(stallTimeout))
	return c.Conn.Write(p)
}

func (c *watchedConn) Close() error {
	c.unwatch()
	c.closed.Store(true)
	return c.Conn.Close()
}

// explain adds the NameNode's own words, which the library's errors leave out.
func explain(err error) error {
	var remote hdfs.Error
	if errors.As(err, &remote) {
		return fmt.Errorf("%w: %w", err, &ipc.Error{Class: ipc.Class(remote.Exception()), Message: remote.Message()})
	}
	return err
}

func (f *rpcFS) Stat(path string) (info fs.FileInfo, err error) {
	err = f.do(func() error {
		info, err = f.client.Stat(path)
		return err
	})
	return info, err
}

func (f *rpcFS) ReadDir(path string) (infos []fs.FileInfo, err error) {
	err = f.do(func() error {
		infos, err = f.client.ReadDir(path)
		return err
	})
	return infos, err
}

func (f *rpcFS) Open(path string) (io.ReadSeekCloser, error) {
	var file *hdfs.FileReader
	err := f.do(func() (err error) {
		if file, err = f.client.Open(path); err != nil || file.Stat().IsDir() {
			return err
		}
		// The first read asks where the blocks are. After it only DataNodes are needed.
		if _, err = file.Read(nil); errors.Is(err, io.EOF) && file.Stat().Size() == 0 {
			return nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return file, nil
}

func (f *rpcFS) MkdirAll(path string, perm fs.FileMode) error {
	return f.do(func() error { return f.client.MkdirAll(path, unixMode(perm)) })
}

func (f *rpcFS) Rename(from, to string) error {
	return f.do(func() error { return f.client.Rename(from, to) })
}

func (f *rpcFS) RemoveAll(path string) error {
	return f.do(func() error { return f.client.RemoveAll(path) })
}

// Create returns a file that does not survive a failover.
func (f *rpcFS) Create(path string, perm fs.FileMode) (io.WriteCloser, error) {
	var file *hdfs.FileWriter
	err := f.do(func() error {
		defaults, err := f.client.ServerDefaults()
		if err == nil {
			file, err = f.client.CreateFile(path, defaults.Replication, defaults.BlockSize, unixMode(perm))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return rpcWriter{file, f.ctx}, nil
}

func (f *rpcFS) Close() error {
	f.cancel()
	f.disconnect()
	return nil
}

// unixMode moves the sticky bit to where HDFS expects it.
func unixMode(mode fs.FileMode) fs.FileMode {
	if mode&fs.ModeSticky != 0 {
		return mode.Perm() | 0o1000
	}
	return mode.Perm()
}

type rpcWriter struct {
	*hdfs.FileWriter
	ctx context.Context
}

// Close waits for the DataNodes to report the last block, as Hadoop's client does.
func (w rpcWriter) Close() error {
	for pause := 10 * time.Millisecond; ; pause *= 2 {
		err := w.FileWriter.Close()
		if !hdfs.IsErrReplicating(err) || pause > stallTimeout/4 {
			return explain(err)
		}
		select {
		case <-w.ctx.Done():
			return w.ctx.Err()
		case <-time.After(pause):
		}
	}
}

package dfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"heddle/internal/hadoop/ipc"
)

const nameNodeProtocol = "org.apache.hadoop.hdfs.protocol.ClientProtocol"

// rpcFS leaves HDFS's own protocols to a library, but not authentication: the
// library cannot log in with a token, nor protect a connection that did. So it
// is handed connections that package ipc has already opened.
type rpcFS struct {
	client *hdfs.Client
	ctx    context.Context
	cancel context.CancelFunc
}

func (c *Connector) openRPC(ctx context.Context, s site, login ipc.Login) (FS, error) {
	ctx, cancel := context.WithCancel(ctx)
	client, err := hdfs.NewClient(hdfs.ClientOptions{
		Addresses:                          s.addresses,
		User:                               login.User,
		UseDatanodeHostname:                c.DataNodesByName,
		DataTransferProtection:             c.DataProtection,
		SkipSaslForPrivilegedDatanodePorts: c.DataProtection != "",
		DatanodeRecovery:                   true,
		NamenodeDialFunc: func(_ context.Context, _, address string) (net.Conn, error) {
			stream, err := ipc.Connect(ctx, address, nameNodeProtocol, login)
			if err != nil {
				return nil, err
			}
			return watch(ctx, stream, handshakeWrites), nil
		},
		DatanodeDialFunc: func(_ context.Context, network, address string) (net.Conn, error) {
			socket, err := (&net.Dialer{Timeout: 20 * time.Second}).DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return watch(ctx, socket, 0), nil
		},
	})
	if err != nil {
		cancel()
		return nil, fmt.Errorf("hdfs://%s: %w", s.authority, err)
	}
	return &rpcFS{client, ctx, cancel}, nil
}

// handshakeWrites is how many writes the library makes to open a connection:
// the opening bytes, and the frame that names the user.
const handshakeWrites = 2

// watchedConn fails when its context ends or its peer stalls.
type watchedConn struct {
	net.Conn
	unwatch func() bool
	discard int // writes still to drop
}

func watch(ctx context.Context, conn net.Conn, discard int) net.Conn {
	return &watchedConn{conn, context.AfterFunc(ctx, func() { _ = conn.Close() }), discard}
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

func (f *rpcFS) Stat(path string) (fs.FileInfo, error) {
	info, err := f.client.Stat(path)
	return info, explain(err)
}

func (f *rpcFS) ReadDir(path string) ([]fs.FileInfo, error) {
	infos, err := f.client.ReadDir(path)
	return infos, explain(err)
}

func (f *rpcFS) Open(path string) (io.ReadSeekCloser, error) {
	file, err := f.client.Open(path)
	if err != nil {
		return nil, explain(err)
	}
	return file, nil
}

func (f *rpcFS) MkdirAll(path string, perm fs.FileMode) error {
	return explain(f.client.MkdirAll(path, unixMode(perm)))
}

func (f *rpcFS) Rename(from, to string) error { return explain(f.client.Rename(from, to)) }

func (f *rpcFS) RemoveAll(path string) error { return explain(f.client.RemoveAll(path)) }

func (f *rpcFS) Create(path string, perm fs.FileMode) (io.WriteCloser, error) {
	defaults, err := f.client.ServerDefaults()
	if err != nil {
		return nil, explain(err)
	}
	file, err := f.client.CreateFile(path, defaults.Replication, defaults.BlockSize, unixMode(perm))
	if err != nil {
		return nil, explain(err)
	}
	return rpcWriter{file, f.ctx}, nil
}

func (f *rpcFS) Close() error {
	f.cancel()
	_ = f.client.Close() // its connection is closed already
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

package store

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"
)

// A running manager holds its file locked, so it hands out snapshots itself, on
// a socket beside the file. Records hold secrets: the socket's private folder
// admits exactly those who could read the file.

func socketFolder(path string) string { return path + ".live" }
func socketPath(path string) string   { return socketFolder(path) + "/s" }

const snapshotTimeout = 5 * time.Minute

// serveBackups is best effort: a socket's path has a short length limit, and a
// manager should not refuse to start over it. SnapshotBolt reports the lack.
func (b *Bolt) serveBackups(path string) {
	if os.RemoveAll(socketFolder(path)) != nil || os.Mkdir(socketFolder(path), 0o700) != nil {
		return
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "unix", socketPath(path))
	if err != nil {
		return
	}
	b.backups = listener
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			// On any failure the reader finds the stream cut short, and says so.
			if records, err := readDB(b.db); err == nil && conn.SetDeadline(time.Now().Add(snapshotTimeout)) == nil {
				_ = WriteBackup(conn, records)
			}
			_ = conn.Close()
		}
	}()
}

// SnapshotBolt returns the records of the store at path as of one moment,
// whether or not a manager is running on it.
func SnapshotBolt(ctx context.Context, path string) ([]Record, error) {
	records, err := readBolt(path)
	if !errors.Is(err, errHeld) {
		return records, err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socketPath(path))
	if err != nil {
		return nil, fmt.Errorf("the manager that holds %s gives no snapshot (%w); stop it and try again", path, err)
	}
	defer func() { _ = conn.Close() }()
	if err := conn.SetDeadline(time.Now().Add(snapshotTimeout)); err != nil {
		return nil, err
	}
	return ReadBackup(conn, "the running manager's snapshot")
}

package fake

import (
	"cmp"
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"heddle/e2e/harness"
)

// An unwatched socket is not in Go's poller, and nobody waits on it in the kernel. On
// loopback the writer pays for waking the reader, so otherwise the manager would be
// charged with work that a real node does on its own machine.
type unwatched struct {
	net.Conn // closed; only its addresses are of use
	fd       int
}

func dialUnwatched(address string) (net.Conn, error) {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	raw, err := conn.(*net.TCPConn).SyscallConn()
	if err != nil {
		return nil, err
	}
	s := &unwatched{Conn: conn}
	var dupErr error
	err = raw.Control(func(fd uintptr) { s.fd, dupErr = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	return s, cmp.Or(err, dupErr)
}

func (s *unwatched) Close() error { return syscall.Close(s.fd) }

func (s *unwatched) Read(p []byte) (int, error) {
	n, err := s.whenReady(syscall.Read, p)
	if n == 0 && err == nil {
		return 0, io.EOF
	}
	return n, err
}

func (s *unwatched) Write(p []byte) (written int, err error) {
	for n := 0; written < len(p) && err == nil; written += n {
		n, err = s.whenReady(syscall.Write, p[written:])
	}
	return written, err
}

func (s *unwatched) whenReady(transfer func(int, []byte) (int, error), p []byte) (int, error) {
	for waited := time.Duration(0); waited < harness.Patience; waited += time.Millisecond {
		if n, err := transfer(s.fd, p); !errors.Is(err, syscall.EAGAIN) {
			return max(n, 0), err
		}
		time.Sleep(time.Millisecond)
	}
	return 0, os.ErrDeadlineExceeded
}

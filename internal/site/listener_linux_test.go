package site

import (
	"errors"
	"io"
	"net"
	"testing"
)

// Linux answers on all of 127.0.0.0/8, which lets a test be several machines.
func TestOneMachineCannotFillAPort(t *testing.T) {
	inner, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	l := newFairListener(inner, 1)
	defer l.Close()
	dialFrom := func(host string) net.Conn {
		dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(host)}}
		conn, err := dialer.Dial("tcp", l.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		return conn
	}
	admits := func(client net.Conn) net.Conn {
		t.Helper()
		conn, err := l.Accept()
		if err != nil || conn.RemoteAddr().String() != client.LocalAddr().String() {
			t.Fatalf("the next connection is not that of %s: %v", client.LocalAddr(), err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		return conn
	}

	first := admits(dialFrom("127.0.0.2"))
	excess := dialFrom("127.0.0.2")
	admits(dialFrom("127.0.0.3"))
	if _, err := excess.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the connection over the limit read %v", err)
	}
	_ = first.Close()
	admits(dialFrom("127.0.0.2"))
	admits(dialFrom("127.0.0.1"))
	admits(dialFrom("127.0.0.1"))
}

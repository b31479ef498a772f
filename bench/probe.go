package main

import (
	"io"
	"math/rand/v2"
	"net"
	"os/exec"
	"syscall"
	"time"

	"heddle/e2e/fake"
	"heddle/e2e/harness"
)

// probed holds times in ms.
type probed struct {
	waits    samples // from ask to grant
	echoes   samples // in between those
	sameCall float64 // the percentage of the grants that took one call
}

// probe asks for one container at a time while the nodes go on beating, and polls
// every half millisecond until it comes.
func (l *load) probe(length time.Duration) (p probed) {
	m, echo := l.masters[0], startEcho(l.bench)
	rest := func() { pause(time.Millisecond + rand.N(2*time.Millisecond)) }
	for start := time.Now(); time.Since(start) < length; rest() {
		m.ReleaseOldest(m.Held())
		m.Ask(fake.Ask{Priority: 1, Size: m.size, Count: 1})
		asked, calls := time.Now(), 0
		for m.Pending(1) > 0 {
			if calls++; calls > 1 {
				pause(time.Millisecond / 2)
			}
			if err := m.Beat(); err != nil || time.Since(asked) > harness.Patience {
				l.Fatalf("no grant after %v: %v", time.Since(asked), err)
			}
		}
		if p.waits = append(p.waits, millis(time.Since(asked))); calls == 1 {
			p.sameCall++
		}
		rest()
		p.echoes = append(p.echoes, millis(echo()))
	}
	p.sameCall = 100 * p.sameCall / float64(len(p.waits))
	return p
}

// pause is not time.Sleep, which wakes only on the millisecond, together with the nodes.
func pause(d time.Duration) {
	_ = syscall.Nanosleep(new(syscall.NsecToTimespec(int64(d))), nil) // a signal only shortens it
}

// startEcho runs cat on a loopback connection. The time that it takes to send
// back a byte is the least in which any server could answer on this machine.
func startEcho(b *bench) (roundTrip func() time.Duration) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	b.must(err)
	defer listener.Close()
	near, err := net.Dial("tcp", listener.Addr().String())
	b.must(err)
	far, err := listener.AcceptTCP()
	b.must(err)
	defer far.Close()
	socket, err := far.File()
	b.must(err)
	defer socket.Close()
	cat := exec.Command("cat")
	cat.Stdin, cat.Stdout = socket, socket
	b.must(cat.Start())
	b.Cleanup(func() {
		_ = near.Close()
		_ = cat.Wait()
	})
	return func() time.Duration {
		start, message := time.Now(), []byte{0}
		_, err := near.Write(message)
		b.must(err)
		_, err = io.ReadFull(near, message)
		b.must(err)
		return time.Since(start)
	}
}

package manager

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// The application tags that ask for a gang.
const (
	gangTag        = "gang"
	gangTimeoutTag = "gang-timeout"
)

const maxGang = 100_000

// gangOf reads the size of an application's gang and its timeout from its tags. Both are 0 if there is none.
func gangOf(tags []string) (size int, timeout time.Duration, err error) {
	for _, tag := range tags {
		name, value, _ := strings.Cut(tag, "=")
		value = strings.TrimSpace(value)
		switch name = strings.TrimSpace(name); {
		case !strings.Contains(tag, "="):
		case name == gangTag:
			n, err := strconv.Atoi(value)
			if err != nil || n < 1 || n > maxGang {
				return 0, 0, refuse(ErrInvalid, "the tag %q does not give a number of containers from 1 to %d; write it as in %s=4", tag, maxGang, gangTag)
			}
			if size != 0 && n != size {
				return 0, 0, refuse(ErrInvalid, "the tags %s=%d and %s ask for different gangs; keep one of them", gangTag, size, tag)
			}
			size = n
		case name == gangTimeoutTag:
			d, err := time.ParseDuration(value)
			if err != nil || d <= 0 {
				return 0, 0, refuse(ErrInvalid, "the tag %q does not give a time; write it as in %s=30m", tag, gangTimeoutTag)
			}
			if timeout != 0 && d != timeout {
				return 0, 0, refuse(ErrInvalid, "the tags %s=%v and %s give different times; keep one of them", gangTimeoutTag, timeout, tag)
			}
			timeout = d
		}
	}
	if size == 0 && timeout != 0 {
		return 0, 0, refuse(ErrInvalid, "the tag %s has no effect without a gang; add a tag such as %s=4", gangTimeoutTag, gangTag)
	}
	return size, timeout, nil
}

// followGang stores that a gang has started once its master has shown that it
// has the containers, and begins another if the master asks for that.
func (m *Manager) followGang(t *attempt, again bool) {
	a := t.app
	again = again && a.scheduled.Gang > 0
	if again {
		m.sched.AwaitGang(a.scheduled)
	}
	awaits := again || t.AwaitsGang && !t.gangDelivered
	t.gangDelivered = false
	if awaits != t.AwaitsGang {
		t.AwaitsGang = awaits
		m.saveThen(a, func() {})
	}
}

// gangUndelivered reports whether the gang has been granted, and its master has yet to fetch it.
func (t *attempt) gangUndelivered() bool {
	return t.AwaitsGang && !t.gangDelivered && !t.app.scheduled.AwaitsGang() && len(t.granted) > 0
}

// regroup takes back a gang that has lost a container before its master heard of any.
func (m *Manager) regroup(t *attempt) {
	m.sched.AwaitGang(t.app.scheduled)
	for _, c := range slices.Clone(t.granted) {
		m.takeBack(c, ExitAborted, "Container of a gang that could not start whole")
	}
	t.granted = nil
}

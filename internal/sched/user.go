package sched

import "math"

// unitWeight is a weight of 1. Weights are whole numbers, so that sums of them do not drift.
const unitWeight = 1_000_000

func weightOf(q *queue, name string) int64 { return int64(math.Round(q.UserWeight(name) * unitWeight)) }

// user is one user in one leaf, for as long as they have applications there.
type user struct {
	name         string
	queue        *queue
	serial       int64
	weight       int64
	apps, active int
	members      []*member
}

// member is one user in one leaf and partition.
type member struct {
	user     *user
	share    *share
	dominant int // the type of which it holds the largest share
	used     vector
	seats    [2]seat
	at       int // its index in share.members

	reserved, amUsed vector
	outlook          outlook
	gatedApps        int
	contends         bool
}

// seat is one user in one line.
type seat struct {
	member *member
	line   *line
	// asks counts the outstanding asks of active applications. While there are
	// any, the user is active.
	asks  int
	lanes []*lane
	// blocked is set once the user is found over their limit. Their lanes are
	// then out of the line, until line.unblock finds them within it.
	blocked bool
}

func (q *queue) user(name string) *user {
	u := q.users[name]
	if u == nil {
		u = &user{name: name, queue: q, serial: q.s.nextSerial(), weight: weightOf(q, name)}
		if q.users == nil {
			q.users = map[string]*user{}
		}
		q.users[name] = u
	}
	return u
}

// leave forgets a user who has no applications left in the leaf.
func (u *user) leave() {
	delete(u.queue.users, u.name)
	for _, m := range u.members {
		members := m.share.members
		last := members[len(members)-1]
		members[m.at], last.at = last, m.at
		m.share.members = emptiedFrom(members, len(members)-1)
		m.share.partition.members--
	}
}

func (u *user) in(p *partition) *member {
	for _, m := range u.members {
		if m.share.partition == p {
			return m
		}
	}
	sh := u.queue.in(p)
	m := &member{user: u, share: sh, at: len(sh.members)}
	u.members, sh.members = append(u.members, m), append(sh.members, m)
	p.members++
	return m
}

func (m *member) seat(kind int) *seat {
	st := &m.seats[kind]
	if st.line == nil {
		st.member, st.line = m, m.share.line(kind)
	}
	return st
}

func (m *member) use(delta change) {
	for kind := range m.seats {
		if st := &m.seats[kind]; st.blocked {
			st.line.delist(st)
		}
	}
	m.share.dominantSum[m.dominant] -= m.used[m.dominant]
	delta.addTo(&m.used)
	m.addDominant()
	for kind := range m.seats {
		st := &m.seats[kind]
		if st.asks > 0 {
			delta.addTo(&st.line.activeUsed)
		}
		if st.blocked {
			st.line.enlist(st)
		}
	}
}

func (m *member) addDominant() {
	if calc := &m.share.partition.calc; calc.present != 0 {
		m.dominant = calc.largest(&m.used, calc.present)
	}
	m.share.dominantSum[m.dominant] += m.used[m.dominant]
}

// countAsks adds n to the seat's outstanding asks.
func (st *seat) countAsks(n int) {
	l, m := st.line, st.member
	was := st.asks > 0
	st.asks += n
	switch is := st.asks > 0; {
	case is == was:
		return
	case is:
		l.activeUsed.Grow(&m.used)
		l.activeWeight += m.user.weight
	default:
		l.activeUsed.Shrink(&m.used)
		l.activeWeight -= m.user.weight
		if st.blocked {
			l.delist(st)
			st.blocked = false
		}
	}
	m.reviewContention()
	l.wake()
}

package manager

import (
	"math"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/record"
	"heddle/internal/resource"
	"heddle/internal/sched"
)

// books sum use by account until the ledger takes it. A container costs them two
// additions and no allocation, so the ledger's work does not grow with containers.
type books struct {
	// accounts is nil if there is no ledger.
	accounts map[record.Account]*account
	// hour is the start of the hour that the accounts are in.
	hour, hourEnd time.Time
	sampled       time.Time
	// guarantees are the leaves', as of the revision of the limits in guaranteesAt.
	guarantees   []guarantee
	guaranteesAt uint64
	untaken      record.Usage
	cohorts      map[cohort]*cohortStretches
}

type account struct {
	record.Account
	// held is the sum of its containers, and is counted in allocated up to until.
	held       resource.Vector
	containers int
	until      time.Time
	// closed is set once it is no longer in the books.
	closed bool

	allocated, reserved, preempted, guaranteed, measured, used record.Seconds
	waited                                                     map[string]float64
}

type guarantee struct {
	record.Account
	size resource.Vector
}

// appBooks is an application's part of the books.
type appBooks struct {
	// latest is the account of the partition where it last got, or waited for, a container.
	latest *account
	// waited is how much of the scheduler's count of its waits has been booked.
	waited  [sched.NumReasons]time.Duration
	sampled time.Time
	// saved is when its record was last sent to the store.
	saved time.Time
}

func (m *Manager) openBooks(previous *record.Term) {
	b := &m.books
	b.accounts, b.cohorts, b.sampled = map[record.Account]*account{}, map[cohort]*cohortStretches{}, m.now
	b.untaken = record.Usage{Term: m.clusterID, Since: m.now}
	if b.beginHour(m.now); previous != nil {
		b.untaken.Previous = previous.ClusterID
	}
}

func (b *books) beginHour(now time.Time) {
	b.hour = now.Truncate(time.Hour)
	b.hourEnd = b.hour.Add(time.Hour)
}

func (b *books) find(key record.Account) *account {
	ac := b.accounts[key]
	if ac == nil {
		ac = &account{Account: key}
		b.accounts[key] = ac
	}
	return ac
}

func (a *app) accountIn(partition string) record.Account {
	return record.Account{Queue: a.Queue, User: a.User, Partition: partition, Type: a.Submission.Type}
}

func (m *Manager) accountOf(a *app, partition string) *account {
	if ac := a.books.latest; ac == nil || ac.closed || ac.Partition != partition || ac.Queue != a.Queue {
		a.books.latest = m.books.find(a.accountIn(partition))
	}
	return a.books.latest
}

func (ac *account) advance(now time.Time) {
	if now != ac.until { // within a turn they are one value, and this is cheaper than Equal
		if ac.containers > 0 {
			ac.allocated.Add(&ac.held, now.Sub(ac.until))
		}
		ac.until = now
	}
}

// book begins to count a container, in its application's queue and its node's partition.
func (m *Manager) book(c *container) {
	if m.books.accounts != nil {
		c.account = m.accountOf(c.app, c.node.partition)
		c.account.advance(m.now)
		c.account.held.Grow(&c.Size)
		c.account.containers++
	}
}

// unbook stops counting a container that was booked with this size.
func (m *Manager) unbook(c *container, size *resource.Vector) {
	if ac := c.account; ac != nil {
		ac.advance(m.now)
		ac.held.Shrink(size)
		ac.containers--
	}
}

func (m *Manager) rebook(c *container, size *resource.Vector) {
	m.unbook(c, size)
	m.book(c)
}

// bookEarlier counts what an adopted container held before this term knew of it.
func (m *Manager) bookEarlier(c *container) {
	if c.account == nil {
		return
	}
	b := &m.books
	shared := &cohortStretches{}
	if len(b.untaken.Stretches) >= exactStretches {
		key := cohort{c.account, int(8 * math.Log2(1+max(m.started.Sub(c.created).Seconds(), 0)))}
		if b.cohorts[key] == nil {
			b.cohorts[key] = new(cohortStretches)
		}
		shared = b.cohorts[key]
	}
	for i, t := range m.types {
		switch rate := float64(c.Size[i]); {
		case rate == 0:
		case shared[i] > 0:
			b.untaken.Stretches[shared[i]].Join(c.created, m.now, rate)
		default:
			shared[i] = len(b.untaken.Stretches)
			m.bookStretch(record.Series{Account: c.account.Account, Measure: record.Allocated, Item: t.Name}, c.created, m.now, rate)
		}
	}
}

// Past exactStretches, the adopted containers of a cohort share a stretch, or those of a large
// cluster would overflow the ledger's backlog. Their sum stays exact unless the last term's
// final write lies among their starts.
const exactStretches = 10_000

// A cohort is an account's containers whose ages at the restart were within a tenth of each other.
type cohort struct {
	account *account
	age     int
}

// cohortStretches are places in untaken.Stretches, by resource type. 0 is none.
type cohortStretches [resource.MaxTypes]int

func (m *Manager) bookStretch(s record.Series, since, until time.Time, rate float64) {
	m.books.untaken.Stretches = append(m.books.untaken.Stretches, record.Stretch{Series: s, Since: since, Until: until, Rate: rate})
}

func (ac *account) wait(reason string, d time.Duration) {
	if ac.waited == nil {
		ac.waited = map[string]float64{}
	}
	ac.waited[reason] += d.Seconds()
}

// bookStage counts the part of an attempt's wait outside the scheduler that is new.
func (m *Manager) bookStage(t *attempt) {
	if a := t.app; m.books.accounts != nil && t.stage != "" {
		m.books.find(a.accountIn(a.MasterPartition)).wait(t.stage, min(m.now.Sub(t.stageSince), m.now.Sub(a.books.sampled)))
	}
}

// sampleApp books an open application's waits since it was last sampled, and
// takes what it reserves now for all that time.
func (m *Manager) sampleApp(a *app) {
	if m.books.accounts == nil {
		return
	}
	if a.attempt != nil {
		m.bookStage(a.attempt)
	}
	waited, elapsed := m.sched.Waited(a.scheduled), m.now.Sub(a.books.sampled)
	a.books.sampled = m.now
	if waited == a.books.waited {
		return
	}
	partition := a.MasterPartition
	if a.books.latest != nil {
		partition = a.books.latest.Partition
	}
	var longest time.Duration
	for reason := range waited {
		longest += waited[reason] - a.books.waited[reason]
	}
	for _, share := range m.sched.AppShares(a.scheduled) {
		if share.PendingContainers > 0 {
			partition = share.Partition
			m.accountOf(a, partition).reserved.Add(&share.Reserved, min(elapsed, longest))
		}
	}
	for reason, total := range waited {
		if d := total - a.books.waited[reason]; d > 0 {
			m.accountOf(a, partition).wait(sched.Reason(reason).String(), d)
		}
	}
	a.books.waited = waited
}

// ManyApps are more than one step should look at closely.
const ManyApps = 5000

// SampleApps books the waits and reservations of those applications that are still open.
func (m *Manager) SampleApps(ids []yarnid.App) {
	for _, id := range ids {
		if a := m.apps[id]; a != nil && a.open() && a.stored {
			m.sampleApp(a)
		}
	}
}

// SampleUsage books waits, reservations and guarantees. The last two are as exact
// as it is frequent. With more than ManyApps, it leaves the first two to SampleApps.
func (m *Manager) SampleUsage() {
	if len(m.apps) <= ManyApps {
		m.SampleApps(m.AppIDs())
	}
	b := &m.books
	if m.noteChanges(); b.guaranteesAt != m.views.limits {
		b.guarantees, b.guaranteesAt = m.guarantees(), m.views.limits
	}
	for i := range b.guarantees {
		b.find(b.guarantees[i].Account).guaranteed.Add(&b.guarantees[i].size, m.now.Sub(b.sampled))
	}
	b.sampled = m.now
}

func (m *Manager) guarantees() (all []guarantee) {
	for _, q := range m.sched.QueueTotals() {
		for i := range q.Partitions {
			if share := &q.Partitions[i]; q.Leaf && !share.Guaranteed.IsZero() {
				all = append(all, guarantee{record.Account{Queue: q.Path, Partition: share.Partition}, share.Guaranteed})
			}
		}
	}
	return all
}

// closeHours stops the clock at the end of each hour before now, to close the accounts there.
func (m *Manager) closeHours(now time.Time) {
	for b := &m.books; b.accounts != nil && !now.Before(b.hourEnd); {
		next := now // if the wall clock has been set forward
		if end := now.Add(-now.Sub(b.hourEnd)); !end.Before(m.now) {
			m.now, next = end, b.hourEnd
			m.sched.Advance(end)
		}
		m.closeAccounts()
		b.beginHour(next)
	}
}

// closeAccounts turns the sums so far into amounts of the present hour.
func (m *Manager) closeAccounts() {
	m.SampleUsage()
	b := &m.books
	for key, ac := range b.accounts {
		add := func(measure, item string, value float64) {
			if value > 0 {
				b.untaken.Amounts = append(b.untaken.Amounts,
					record.Amount{Series: record.Series{Account: key, Measure: measure, Item: item}, Hour: b.hour.Unix(), Value: value})
			}
		}
		ac.advance(m.now)
		for i, t := range m.types {
			add(record.Allocated, t.Name, ac.allocated[i])
			add(record.Reserved, t.Name, ac.reserved[i])
			add(record.Preempted, t.Name, ac.preempted[i])
			add(record.Guaranteed, t.Name, ac.guaranteed[i])
			add(record.Measured, t.Name, ac.measured[i])
			add(record.Used, t.Name, ac.used[i])
		}
		for reason, seconds := range ac.waited {
			add(record.Waited, reason, seconds)
		}
		*ac = account{Account: key, held: ac.held, containers: ac.containers, until: m.now, closed: ac.containers == 0}
		if ac.closed {
			delete(b.accounts, key)
		}
	}
}

// TakeUsage returns all the use since it was last called. It needs Start.Usage.
func (m *Manager) TakeUsage() *record.Usage {
	var s Survey
	m.SurveyApps(&s, m.AppIDs())
	s.Finish()
	return m.TakeSurveyed(&s)
}

// TakeSurveyed is TakeUsage with a survey that was finished a moment ago.
func (m *Manager) TakeSurveyed(s *Survey) *record.Usage {
	m.closeAccounts()
	m.saveMeters(s)
	clear(m.books.cohorts)
	u := m.books.untaken
	m.books.untaken = record.Usage{Term: u.Term, Previous: u.Previous, Since: m.now}
	u.Until, u.Partitions, u.Open = m.now, m.partitionViews(), s.open
	return &u
}

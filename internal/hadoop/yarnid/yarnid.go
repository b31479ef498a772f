// Package yarnid holds YARN's identifiers of applications, attempts and
// containers. They are small comparable values, and marshal as Hadoop's text.
package yarnid

import (
	"cmp"
	"fmt"
)

// App identifies an application: application_1700000000000_0001.
type App struct {
	ClusterTime int64 // when the manager that issued it started, in Unix milliseconds
	Seq         int32
}

// Attempt identifies one run of an application's master: appattempt_1700000000000_0001_000001.
type Attempt struct {
	App App
	Seq int32
}

// Container identifies a container: container_e03_1700000000000_0001_01_000002.
type Container struct {
	Attempt Attempt
	ID      int64 // the manager's epoch and a sequence number, packed as on the wire
}

const epochShift = 40

// Attempt returns the application's nth attempt, counting from 1.
func (a App) Attempt(n int32) Attempt { return Attempt{App: a, Seq: n} }

// Container returns the attempt's container number seq, issued in the given epoch.
func (a Attempt) Container(epoch, seq int64) Container {
	return Container{Attempt: a, ID: epoch<<epochShift | seq}
}

// Epoch counts the manager's restarts before it issued this id.
func (c Container) Epoch() int64 { return c.ID >> epochShift }

// Seq is the container's number within its attempt and epoch, from 1.
func (c Container) Seq() int64 { return c.ID & (1<<epochShift - 1) }

// Compare orders applications by age, oldest first.
func (a App) Compare(b App) int {
	return cmp.Or(cmp.Compare(a.ClusterTime, b.ClusterTime), cmp.Compare(a.Seq, b.Seq))
}

// Compare orders attempts by application, then number.
func (a Attempt) Compare(b Attempt) int {
	return cmp.Or(a.App.Compare(b.App), cmp.Compare(a.Seq, b.Seq))
}

// Compare orders containers by attempt, then age.
func (c Container) Compare(d Container) int {
	return cmp.Or(c.Attempt.Compare(d.Attempt), cmp.Compare(c.ID, d.ID))
}

func (a App) String() string {
	return fmt.Sprintf("application_%d_%04d", a.ClusterTime, a.Seq)
}

func (a Attempt) String() string {
	return fmt.Sprintf("appattempt_%d_%04d_%06d", a.App.ClusterTime, a.App.Seq, a.Seq)
}

func (c Container) String() string {
	epoch := ""
	if c.Epoch() > 0 {
		epoch = fmt.Sprintf("e%02d_", c.Epoch())
	}
	app := c.Attempt.App
	return fmt.Sprintf("container_%s%d_%04d_%02d_%06d", epoch, app.ClusterTime, app.Seq, c.Attempt.Seq, c.Seq())
}

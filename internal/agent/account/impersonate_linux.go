package account

import (
	"fmt"
	"runtime"

	"golang.org/x/sys/unix"
)

// impersonate runs work on a thread of its own, whose file-system identity is
// the account's. The thread is never unlocked, so it ends with the goroutine.
func (a *Account) impersonate(work func() error) error {
	done := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() {
			// The main thread cannot end. Holding it makes the retry land elsewhere.
			defer runtime.UnlockOSThread()
			done <- a.impersonate(work)
			return
		}
		if err := a.assume(); err != nil {
			done <- fmt.Errorf("cannot act as user %s: %w", a.Name, err)
			return
		}
		done <- work()
	}()
	return <-done
}

// assume uses the calls of x/sys/unix that, unlike those of package syscall,
// change only the calling thread.
func (a *Account) assume() error {
	groups := make([]int, len(a.Groups))
	for i, group := range a.Groups {
		groups[i] = int(group)
	}
	if err := unix.Setgroups(groups); err != nil {
		return err
	}
	// These two cannot report failure; asking again returns what is in force.
	_ = unix.Setfsgid(int(a.GID))
	_ = unix.Setfsuid(int(a.UID))
	gid, _ := unix.SetfsgidRetGid(-1)
	uid, _ := unix.SetfsuidRetUid(-1)
	if uid != int(a.UID) || gid != int(a.GID) {
		return unix.EPERM
	}
	return nil
}

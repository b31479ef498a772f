package account

import (
	"fmt"
	"os"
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
	// Root's other capabilities would pass disk quotas, and reach into any process through /proc.
	var none [2]unix.CapUserData
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
}

// openToRead follows none of the links in /proc that lead straight to a file.
// Whatever a thread's identity is, those of /proc/self reach all that the agent has open.
func openToRead(path string) (*os.File, error) {
	how := unix.OpenHow{Flags: unix.O_RDONLY | unix.O_NONBLOCK | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_MAGICLINKS}
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &how)
	for err == unix.EINTR {
		fd, err = unix.Openat2(unix.AT_FDCWD, path, &how)
	}
	switch {
	case err == unix.ENOSYS, err == unix.EPERM: // before Linux 5.6, or under a seccomp filter of that age
		return os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	case err != nil:
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

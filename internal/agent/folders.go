package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"heddle/internal/agent/account"
	"heddle/internal/agent/node"
	"heddle/internal/site"
)

// stateFormat is the version of what the state folder holds, the files shared
// with shims included: an upgraded agent meets the shims of the old one.
const stateFormat = "1"

// claimFolders locks the agent's folders, since each agent deletes from them
// what it does not know.
func claimFolders(settings site.Agent) (release func(), err error) {
	if !filepath.IsAbs(settings.StateDir) {
		return nil, errors.New("the agent has no folder for its state: pass --data, or set $HOME")
	}
	var locks []*os.File
	release = func() {
		for _, lock := range locks {
			lock.Close()
		}
	}
	if err := account.MakeShared(filepath.Dir(settings.StateDir)); err != nil {
		return nil, fmt.Errorf("cannot make the agent's state folder: %w", err)
	}
	if err := os.MkdirAll(settings.StateDir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the agent's state folder: %w", err)
	}
	disks := slices.Concat(settings.LocalDirs, settings.LogDirs)
	slices.Sort(disks)
	for _, folder := range append([]string{settings.StateDir}, slices.Compact(disks)...) {
		_ = account.MakeShared(folder)
		lock, err := os.Open(folder)
		if err != nil {
			continue // a bad disk, which the health check reports
		}
		if locks = append(locks, lock); isLocked(lock) {
			release()
			return nil, fmt.Errorf("another agent is using %s; stop it, or give this one its own --data, yarn.nodemanager.local-dirs and log-dirs", folder)
		}
	}
	if err := errors.Join(checkFormat(settings.StateDir), checkReachable(settings, disks)); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// isLocked takes the lock if it can. It allows a predecessor a moment to exit.
func isLocked(folder *os.File) bool {
	for pause := time.Millisecond; pause < time.Second; pause *= 2 {
		if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != syscall.EWOULDBLOCK {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

func checkFormat(stateDir string) error {
	path := filepath.Join(stateDir, "format")
	text, err := os.ReadFile(path)
	found := strings.TrimSpace(string(text))
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	case found == "":
		return node.Replace(path, []byte(stateFormat+"\n"))
	case found != stateFormat:
		return fmt.Errorf("%s has the state format %.20q, and this heddle reads %s; run the newer heddle, or drain the node and remove the folder", stateDir, found, stateFormat)
	}
	return nil
}

// checkReachable makes sure that containers' users can get to their own folders.
func checkReachable(settings site.Agent, folders []string) error {
	for _, folder := range folders {
		for dir := folder; settings.Users.Switch && len(dir) > 1; dir = filepath.Dir(dir) {
			if info, err := os.Stat(dir); err == nil && info.Mode()&0o001 == 0 {
				return fmt.Errorf("containers run as other users, who cannot reach %s; run: chmod o+x %s", folder, dir)
			}
		}
	}
	return nil
}

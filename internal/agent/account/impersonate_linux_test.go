package account

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Containers' files are usually readable by all, and kept private only by a folder above them.
func TestProcIsNoWayRoundAPrivateFolder(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can act as another user")
	}
	private := t.TempDir()
	inner := filepath.Join(private, "inner")
	must(t, errors.Join(os.Chmod(private, 0o700), MakeShared(inner), os.WriteFile(inner+"/file", nil, 0o644)))
	stranger := &Account{Name: "nobody", UID: 65534, GID: 65534}

	t.Run("another process's folder", func(t *testing.T) {
		other := exec.CommandContext(t.Context(), "sleep", "100")
		other.Dir = inner
		must(t, other.Start())
		t.Cleanup(func() { _ = other.Wait() })
		err := stranger.Do(func() error {
			_, err := os.Stat(fmt.Sprintf("/proc/%d/cwd/file", other.Process.Pid))
			return err
		})
		if !errors.Is(err, fs.ErrPermission) {
			t.Errorf("got %v", err)
		}
	})
	t.Run("a file that the agent has open", func(t *testing.T) {
		fd, err := unix.Openat2(unix.AT_FDCWD, inner+"/file", &unix.OpenHow{Flags: unix.O_CLOEXEC})
		if err != nil {
			t.Skip(err)
		}
		defer unix.Close(fd)
		if file, err := stranger.Open(fmt.Sprint("/proc/self/fd/", fd)); err == nil {
			file.Close()
			t.Error("it was opened")
		}
	})
}

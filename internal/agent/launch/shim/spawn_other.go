//go:build !linux

package shim

import (
	"os"
	"syscall"
)

func self() (string, error) { return os.Executable() }

func adoptOrphans() error { return nil }

func spawn(args []string, attr *syscall.ProcAttr, _ Cgroups) (int, error) {
	return syscall.ForkExec(args[0], args, attr)
}

// blockOn makes reads wait, because the runtime does not poll named pipes here.
func blockOn(pipe *os.File) error { return syscall.SetNonblock(int(pipe.Fd()), false) }

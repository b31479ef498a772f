//go:build !linux

package shim

import (
	"os"
	"syscall"
)

func self() (string, error) { return os.Executable() }

// blockOn makes reads wait, because the runtime does not poll named pipes here.
func blockOn(pipe *os.File) error { return syscall.SetNonblock(int(pipe.Fd()), false) }

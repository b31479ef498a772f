//go:build !linux

package early

import "syscall"

func spawn(args []string, attr *syscall.ProcAttr, _ Cgroups) (int, error) {
	return syscall.ForkExec(args[0], args, attr)
}

package shim

import (
	"os"
	"path/filepath"
	"runtime"
	"syscall"
)

// self names this binary even after an upgrade has replaced its file.
func self() (string, error) { return "/proc/self/exe", nil }

// adoptOrphans keeps every process of the container below the shim, even one
// that has made itself a daemon.
func adoptOrphans() error {
	const setChildSubreaper = 36
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, setChildSubreaper, 1, 0); errno != 0 {
		return os.NewSyscallError("prctl", errno)
	}
	_ = os.WriteFile("/proc/self/comm", []byte(processName), 0) // only for ps and top
	return nil
}

// spawn starts a process that is in its cgroups from its first instruction.
func spawn(args []string, attr *syscall.ProcAttr, cgroups Cgroups) (pid int, err error) {
	if cgroups.V2 != "" {
		folder, err := os.Open(cgroups.V2)
		if err != nil {
			return 0, err
		}
		defer folder.Close()
		attr.Sys.UseCgroupFD, attr.Sys.CgroupFD = true, int(folder.Fd())
	}
	// In v1 a child inherits the cgroups of the thread that forks it. A thread
	// that moves itself also avoids the kernel's global lock on moving processes.
	// It stays locked, so it ends with the goroutine.
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		for _, folder := range cgroups.V1 {
			if err = os.WriteFile(filepath.Join(folder, "tasks"), []byte("0"), 0); err != nil {
				return
			}
		}
		pid, err = syscall.ForkExec(args[0], args, attr)
	}()
	<-done
	return pid, err
}

// blockOn does nothing, because the runtime can poll a named pipe on Linux.
func blockOn(*os.File) error { return nil }

package early

import (
	"runtime"
	"syscall"
	"unsafe"
)

// spawn starts a process that is in its cgroups from its first instruction, and
// whose descendants all stay below the shim, even those that make themselves daemons.
func spawn(args []string, attr *syscall.ProcAttr, cgroups Cgroups) (pid int, err error) {
	const setChildSubreaper = 36
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, setChildSubreaper, 1, 0); errno != 0 {
		return 0, errno
	}
	_ = writeFile("/proc/self/comm", 0, ProcessName) // only for ps and top
	if cgroups.V2 != "" {
		folder, err := syscall.Open(cgroups.V2, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
		if err != nil {
			return 0, err
		}
		defer syscall.Close(folder)
		attr.Sys.UseCgroupFD, attr.Sys.CgroupFD = true, folder
	}
	// In v1 a child inherits the cgroups of the thread that forks it. A thread
	// that moves itself also avoids the kernel's global lock on moving processes.
	// It stays locked, so it ends with the goroutine.
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		for _, folder := range cgroups.V1 {
			if err = writeFile(folder+"/tasks", 0, "0"); err != nil {
				return
			}
		}
		pid, err = syscall.ForkExec(args[0], args, attr)
	}()
	<-done
	ignoreSignals() // not before, or the command would inherit that
	return pid, err
}

// ignoreSignals keeps a signal that was meant for every heddle process from
// ending containers. Package os/signal is out of reach here.
func ignoreSignals() {
	const ignore, maskSize = 1, 8
	action := struct{ handler, flags, restorer, mask uint64 }{handler: ignore}
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP} {
		_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(&action)), 0, maskSize, 0, 0)
	}
}

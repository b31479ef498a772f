// Package early is the part of the shim that every container needs: it starts
// the command and waits for it.
//
// It runs from init, and must import nothing that imports os. Go then
// initializes it before nearly all the rest of the binary, whose start-up would
// cost each container several times as much time and memory as the shim itself.
package early

import (
	"strconv"
	"syscall"
)

// ProcessName is what ps shows for a shim.
const ProcessName = "heddle-shim"

// The pipes that a shim inherits.
const (
	AliveFD   = 3
	controlFD = 4
)

// Statuses that are not the command's own.
const (
	NotLaunched = -1
	Lost        = 154 // the shim was killed, or the machine restarted
)

// Outcome is what has become of a command.
type Outcome struct {
	Folder  string
	Status  int
	Problem string // why it could not be launched
}

// Unfinished is set in a shim that has more to do than this package can, and so
// lets the binary's initialization go on.
var Unfinished *Outcome

func init() {
	if _, isShim := syscall.Getenv(fieldPrefix + "0"); !isShim {
		return
	}
	syscall.CloseOnExec(AliveFD)
	syscall.CloseOnExec(controlFD)
	outcome := run(decode(syscall.Environ()))
	if outcome.Problem == "" && !HasChildren() && WriteNumber(outcome.Folder, "exit", outcome.Status) == nil {
		syscall.Exit(0)
	}
	Unfinished = &outcome
}

func run(folder string, command Command) Outcome {
	if err := WriteNumber(folder, "pid", syscall.Getpid()); err != nil {
		return Outcome{folder, NotLaunched, "writing in " + folder + ": " + err.Error()}
	}
	pid, err := spawn(command.Args, &syscall.ProcAttr{
		Dir:   command.Dir,
		Env:   command.Env,
		Files: []uintptr{0, 1, 2},
		Sys:   &syscall.SysProcAttr{Setsid: true, Credential: command.User},
	}, command.Cgroups)
	if err != nil {
		return Outcome{folder, NotLaunched, "starting " + command.Args[0] + " in " + command.Dir + " and its cgroup: " + err.Error()}
	}
	go relaySignals(pid)
	status := await(pid)
	_ = syscall.Kill(-pid, syscall.SIGKILL) // usually the group is empty by now
	return Outcome{Folder: folder, Status: status}
}

func relaySignals(group int) {
	for number := make([]byte, 1); ; {
		if n, err := syscall.Read(controlFD, number); n == 1 {
			_ = syscall.Kill(-group, syscall.Signal(number[0])) // it may have just ended
		} else if err != syscall.EINTR {
			return
		}
	}
}

// await reaps orphans until pid itself ends, and returns its status as a shell would.
func await(pid int) int {
	for {
		var status syscall.WaitStatus
		ended, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case err == syscall.ECHILD:
			return Lost
		case ended == pid && status.Signaled():
			return 128 + int(status.Signal())
		case ended == pid:
			return status.ExitStatus()
		}
	}
}

// HasChildren reaps the children that have ended and reports whether any is left.
func HasChildren() bool {
	for {
		pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		if err == syscall.ECHILD {
			return false
		}
		if pid == 0 {
			return true
		}
	}
}

// WriteNumber ends the number with a newline, which tells a whole file from a torn one.
func WriteNumber(folder, name string, number int) error {
	return writeFile(folder+"/"+name, syscall.O_CREAT, strconv.Itoa(number)+"\n")
}

func writeFile(path string, flags int, content string) error {
	fd, err := syscall.Open(path, syscall.O_WRONLY|syscall.O_CLOEXEC|flags, 0o600)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	_, err = syscall.Write(fd, []byte(content))
	return err
}

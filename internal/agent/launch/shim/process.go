package shim

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"heddle/internal/agent/launch/shim/early"
	"heddle/internal/agent/procs"
)

// Process is the agent's handle on a shim, whether it started it or inherited it.
type Process struct {
	folder string
	alive  *os.File
	child  *os.Process // nil if an earlier agent started it
}

// Start runs command under a new shim, which keeps its files in folder.
func Start(folder string, command Command, stdout, stderr *os.File) (*Process, error) {
	executable, err := self()
	if err != nil {
		return nil, err
	}
	// The pipes are opened here and inherited, so there is no moment at which a
	// live shim looks dead.
	alive, err := makePipe(filepath.Join(folder, "alive"))
	if err != nil {
		return nil, err
	}
	defer alive.Close()
	control, err := makePipe(filepath.Join(folder, "control"))
	if err != nil {
		return nil, err
	}
	defer control.Close()
	stdin, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	p, err := Attach(folder)
	if err != nil {
		return nil, err
	}
	command.Env = append(slices.Clip(command.Env), marker(folder))
	p.child, err = os.StartProcess(executable, []string{early.ProcessName, folder}, &os.ProcAttr{
		Dir:   "/",
		Env:   append(command.Encode(folder), "GOMAXPROCS=1"),
		Files: []*os.File{stdin, stdout, stderr, alive, control},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		p.alive.Close()
		return nil, fmt.Errorf("starting the shim: %w", err)
	}
	return p, nil
}

// marker is how a container's processes are found if its shim is killed.
func marker(folder string) string { return "HEDDLE_SHIM=" + folder }

func makePipe(path string) (*os.File, error) {
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return nil, &os.PathError{Op: "mkfifo", Path: path, Err: err}
	}
	return os.OpenFile(path, os.O_RDWR, 0)
}

// Attach finds the shim that was started in folder, running or not. The error
// is fs.ErrNotExist if none ever was.
func Attach(folder string) (*Process, error) {
	alive, err := os.OpenFile(filepath.Join(folder, "alive"), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	return &Process{folder: folder, alive: alive}, blockOn(alive)
}

// ErrDetached is what Wait returns after Detach.
var ErrDetached = errors.New("detached from the shim")

// Wait returns the command's exit status once all of its processes have gone.
func (p *Process) Wait() (int, error) {
	lastWords, err := io.ReadAll(p.alive)
	if err != nil {
		return 0, ErrDetached
	}
	p.alive.Close()
	if p.child != nil {
		_, _ = p.child.Wait() // the status that matters is the command's
	}
	if status, ok := p.number("exit"); ok {
		return status, nil
	}
	if status, ok := parseNumber(lastWords); ok {
		return status, nil
	}
	p.killStrays()
	return Lost, nil
}

// killStrays ends the processes of a shim that died before they did.
func (p *Process) killStrays() {
	for pause := time.Millisecond; pause < 10*time.Second; pause *= 2 {
		strays := procs.WithVariable(marker(p.folder))
		if len(strays) == 0 {
			return
		}
		for _, pid := range strays {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		time.Sleep(pause)
	}
}

// Detach leaves the command running and makes Wait return.
func (p *Process) Detach() {
	p.alive.Close()
	if p.child != nil {
		go p.child.Wait() //nolint:errcheck // only so that it does not stay a zombie
	}
}

// Signal signals the command's process group. It does nothing once the shim has ended.
func (p *Process) Signal(signal syscall.Signal) {
	control, err := os.OpenFile(filepath.Join(p.folder, "control"), os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	defer control.Close()
	_, _ = control.Write([]byte{byte(signal)})
}

// PID returns the shim's process id, below which the container's processes
// hang. It is unknown for the first moments.
func (p *Process) PID() (int, bool) { return p.number("pid") }

func (p *Process) number(name string) (int, bool) {
	text, _ := os.ReadFile(filepath.Join(p.folder, name))
	return parseNumber(text)
}

func parseNumber(text []byte) (int, bool) {
	digits, whole := strings.CutSuffix(string(text), "\n")
	number, err := strconv.Atoi(digits)
	return number, whole && err == nil
}

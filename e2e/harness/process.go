package harness

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A Cmd is a command that has not been started.
type Cmd struct {
	// Patience, unless it is 0, replaces the usual limit on how long it may run.
	Patience time.Duration
	Args     []string
	Env      []string // added to the test's environment
	Stdin    string

	name    string
	cluster *Cluster
}

// A Result is what a finished command left.
type Result struct {
	Stdout, Stderr string
	Status         int // -1 if a signal ended it
}

// Command prepares any program to run in the cluster's folder, with
// HADOOP_CONF_DIR set.
func (c *Cluster) Command(program string, args ...string) *Cmd {
	env := []string{"HADOOP_CONF_DIR=" + c.Conf, "XDG_STATE_HOME=" + filepath.Join(c.Dir, "state"), "JAVA_HOME=" + javaHome()}
	return &Cmd{Args: append([]string{program}, args...), Env: append(env, c.Env...), name: filepath.Base(program), cluster: c}
}

// With adds NAME=value pairs to the command's environment.
func (cmd *Cmd) With(env ...string) *Cmd {
	cmd.Env = append(cmd.Env, env...)
	return cmd
}

func (cmd *Cmd) named(name string) *Cmd {
	cmd.name = name
	return cmd
}

// Run runs the command to its end, whatever its exit status.
func (cmd *Cmd) Run() Result {
	cmd.cluster.t.Helper()
	return cmd.Start().Wait()
}

// OK runs the command, fails the test unless it succeeds, and returns its stdout.
func (cmd *Cmd) OK() string {
	cmd.cluster.t.Helper()
	return cmd.Start().OK()
}

// Start runs the command in the background, until the test ends at the latest.
func (cmd *Cmd) Start() *Process {
	c := cmd.cluster
	p := &Process{Cluster: c, cmd: cmd, logs: filepath.Join(c.Dir, c.unique(cmd.name))}
	p.start()
	c.t.Cleanup(p.dismiss)
	return p
}

// Serve starts a daemon and waits until ready holds.
func (cmd *Cmd) Serve(ready func() error) *Process {
	cmd.cluster.t.Helper()
	p := cmd.Start()
	p.ready = ready
	p.Await(cmd.name+" to be ready", ready)
	return p
}

// A Process is a started command.
type Process struct {
	Cluster *Cluster  // the conf folder that it was started from
	Started time.Time // of the latest start

	cmd     *Cmd
	logs    string // the path of its output, less the extension
	ready   func() error
	running *exec.Cmd
	exited  chan struct{}
}

func (p *Process) start() {
	t := p.Cluster.t
	stdout, stderr := p.openLog(".out"), p.openLog(".err")
	defer stdout.Close()
	defer stderr.Close()

	run := exec.Command(p.cmd.Args[0], p.cmd.Args[1:]...)
	run.Dir, run.Env = p.Cluster.Dir, slices.Concat(os.Environ(), p.cmd.Env)
	run.Stdout, run.Stderr, run.SysProcAttr = stdout, stderr, diesWithParent()
	if p.cmd.Stdin != "" {
		run.Stdin = strings.NewReader(p.cmd.Stdin)
	}
	p.Started = time.Now()
	must(t, run.Start())
	exited := make(chan struct{})
	p.running, p.exited = run, exited
	go func() {
		_ = run.Wait() // the status is read from ProcessState
		close(exited)
	}()
}

func (p *Process) openLog(ext string) *os.File {
	f, err := os.OpenFile(p.logs+ext, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	must(p.Cluster.t, err)
	return f
}

// Pid returns the process id.
func (p *Process) Pid() int { return p.running.Process.Pid }

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Stdout returns what the process has printed so far, over all its restarts.
func (p *Process) Stdout() string { return readText(p.logs + ".out") }

// Stderr returns what the process has logged so far, over all its restarts.
func (p *Process) Stderr() string { return readText(p.logs + ".err") }

// Await is Eventually, but fails at once if the process ends first.
func (p *Process) Await(what string, check func() error) {
	t := p.Cluster.t
	t.Helper()
	Eventually(t, what, func() error {
		exited := p.Exited()
		err := check()
		if err != nil && exited {
			t.Fatalf("waiting for %s (%v): %s ended with %v", what, err, p.cmd.name, p.running.ProcessState)
		}
		return err
	})
}

// AwaitOutput waits until the process has written text to stdout or stderr.
func (p *Process) AwaitOutput(text string) {
	p.Cluster.t.Helper()
	p.Await(fmt.Sprintf("%s to print %q", p.cmd.name, text), func() error {
		if strings.Contains(p.Stdout(), text) || strings.Contains(p.Stderr(), text) {
			return nil
		}
		return fmt.Errorf("not printed")
	})
}

// Wait waits for the process to end.
func (p *Process) Wait() Result {
	p.Cluster.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(cmp.Or(p.cmd.Patience, Patience)):
		p.Cluster.t.Fatalf("%s is still running after %v", p.cmd.name, cmp.Or(p.cmd.Patience, Patience))
	}
	return Result{p.Stdout(), p.Stderr(), p.running.ProcessState.ExitCode()}
}

// OK waits for the process, fails the test unless it succeeded, and returns its stdout.
func (p *Process) OK() string {
	p.Cluster.t.Helper()
	r := p.Wait()
	if r.Status != 0 {
		p.Cluster.t.Fatalf("%s ended with %v:\n%s\n%s", p.cmd.name, p.running.ProcessState, tail(r.Stdout), tail(r.Stderr))
	}
	return r.Stdout
}

// Signal signals the process alone, and not its children.
func (p *Process) Signal(sig syscall.Signal) {
	_ = p.running.Process.Signal(sig) // it may have ended
}

// Kill is kill -9. It returns once the process is gone.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.exited
}

// dismiss ends the process when the test has. An agent gets a moment to remove its
// cgroups first.
func (p *Process) dismiss() {
	if p.cmd.name == "heddle-agent" || p.cmd.name == "heddle-up" {
		p.Signal(syscall.SIGTERM)
		select {
		case <-p.exited:
		case <-time.After(3 * time.Second):
		}
	}
	p.Kill()
}

// Stop sends SIGTERM and waits for the process to end.
func (p *Process) Stop() Result {
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Restart kills the process if it is running, starts it again and, for a
// daemon, waits until it is ready.
func (p *Process) Restart() {
	p.Cluster.t.Helper()
	p.Kill()
	p.start()
	if p.ready != nil {
		p.Await(p.cmd.name+" to be ready again", p.ready)
	}
}

// CPU returns the processor time that the running process has used, without its children.
func (p *Process) CPU() time.Duration {
	const utime, stime, tick = 11, 12, 10 * time.Millisecond
	stat := readText(fmt.Sprintf("/proc/%d/stat", p.Pid()))
	fields := strings.Fields(stat[strings.LastIndex(stat, ")")+1:])
	if len(fields) <= stime {
		p.Cluster.t.Fatalf("%s is not running", p.cmd.name)
	}
	user, _ := strconv.Atoi(fields[utime])
	system, _ := strconv.Atoi(fields[stime])
	return time.Duration(user+system) * tick
}

// Memory is a process's resident bytes.
type Memory struct {
	Now, Peak int64
	// Own leaves out of Now the pages of files, such as its program, which the kernel only caches.
	Own int64
}

// Memory reads that of the running process.
func (p *Process) Memory() (m Memory) {
	for line := range strings.Lines(readText(fmt.Sprintf("/proc/%d/status", p.Pid()))) {
		_, _ = fmt.Sscanf(line, "VmRSS: %d", &m.Now)
		_, _ = fmt.Sscanf(line, "VmHWM: %d", &m.Peak)
		_, _ = fmt.Sscanf(line, "RssAnon: %d", &m.Own)
	}
	return Memory{m.Now << 10, m.Peak << 10, m.Own << 10}
}

func readText(path string) string {
	text, _ := os.ReadFile(path) // a file that is not there reads as empty
	return string(text)
}

package javaaux

import (
	"bufio"
	"context"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

// helperClass is compiled ahead, since nodes often have no Java compiler.
//
//go:generate sh -c "javac --release 8 -g:source,lines -proc:none -nowarn -cp \"${DOLLAR}{HEDDLE_PEERS:-${DOLLAR}HOME/.cache/heddle-peers}/hadoop/lib/*\" HeddleHelper.java"
//go:embed HeddleHelper.class
var helperClass []byte

const (
	callPatience = 2 * time.Minute  // loading a service may replay a large database
	exitPatience = 10 * time.Second // twice what the JVM gives its services to stop
)

var replyLine = regexp.MustCompile(`heddle ((?:ok|failed) \S*)\n`)

// request is a verb, a service's name and arguments, as HeddleHelper.java reads them.
type request []string

// thrown is an exception from a service. The JVM goes on after one.
type thrown string

func (t thrown) Error() string { return string(t) }

// jvm is one run of the helper. One goroutine uses it.
type jvm struct {
	process  *os.Process
	requests io.WriteCloser
	replies  chan string
	exited   chan struct{} // closed once exit is set
	exit     error
}

func (h *Helper) startJVM(ctx context.Context) (*jvm, error) {
	// The JVM inherits the lock, so that its successor waits until its ports and databases are free.
	lock, err := lockFolder(ctx, h.classDir())
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	classPath := slices.Concat([]string{h.ConfDir, h.classDir()}, h.runtime.classPath)
	cmd := exec.Command(h.runtime.java, slices.Concat(
		[]string{"-XX:+IgnoreUnrecognizedVMOptions", "--add-opens=java.base/java.lang=ALL-UNNAMED", "-XX:+ExitOnOutOfMemoryError", "-Dhadoop.root.logger=INFO,console"},
		h.Options, []string{"-cp", strings.Join(classPath, ":"), "HeddleHelper"})...)
	// In a group of its own, it is not interrupted along with the agent, which would start another.
	cmd.Dir, cmd.ExtraFiles, cmd.SysProcAttr = "/", []*os.File{lock}, &syscall.SysProcAttr{Setpgid: true}
	if a := h.Account; a != nil {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: a.UID, Gid: a.GID, Groups: a.Groups}
	}
	j := &jvm{replies: make(chan string, 1), exited: make(chan struct{})}
	stdout, stderr := h.lines(j.replies), h.lines(nil)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdout, stderr, time.Second
	if j.requests, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, stdout.Close(), stderr.Close())
	}
	j.process = cmd.Process
	go func() {
		defer close(j.exited)
		_ = errors.Join(cmd.Wait(), stdout.Close(), stderr.Close())
		j.exit = fmt.Errorf("its JVM ended (%v) after printing %.300q", cmd.ProcessState, <-stdout.last+<-stderr.last)
	}()
	return j, nil
}

func lockFolder(ctx context.Context, path string) (*os.File, error) {
	folder, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(exitPatience); syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) || ctx.Err() != nil {
			folder.Close()
			return nil, fmt.Errorf("an earlier helper JVM still runs; end the process that `fuser %s` names", path)
		}
	}
	return folder, nil
}

// output passes what a JVM prints to the agent's log.
type output struct {
	io.WriteCloser
	last chan string // gets the last line that was no part of a stack trace
}

func (h *Helper) lines(replies chan<- string) output {
	reader, writer := io.Pipe()
	o := output{writer, make(chan string, 1)}
	go func() {
		var last string
		defer func() { o.last <- last }()
		for lines := bufio.NewReader(reader); ; {
			line, err := lines.ReadString('\n')
			if err != nil {
				return
			}
			// The JVM's own messages, such as those of -verbose:gc, may start the line.
			if reply := replyLine.FindStringSubmatch(line); reply != nil && replies != nil {
				select {
				case replies <- reply[1]:
				default: // nobody asked
				}
				continue
			}
			h.Log.LogAttrs(context.Background(), slog.LevelInfo, "helper JVM: "+strings.TrimSpace(line))
			if !strings.HasPrefix(line, "\t") {
				last = strings.TrimSpace(line)
			}
		}
	}()
	return o
}

// call returns a service's exception as thrown. After any other error the JVM is of no further use.
func (j *jvm) call(ctx context.Context, r request) ([]byte, error) {
	fields := make([]string, len(r))
	for i, field := range r {
		fields[i] = base64.StdEncoding.EncodeToString([]byte(field))
	}
	go io.WriteString(j.requests, strings.Join(fields, ",")+"\n") //nolint:errcheck // a failure shows as an exit, or as silence
	select {
	case reply := <-j.replies:
		status, field, _ := strings.Cut(reply, " ")
		value, err := base64.StdEncoding.DecodeString(field)
		if err == nil && status != "ok" {
			err = thrown(value)
		}
		return value, err
	case <-j.exited:
		return nil, j.exit
	case <-time.After(callPatience):
		return nil, fmt.Errorf("its JVM did not answer within %v", callPatience)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// stop lets the services close their databases, and returns once the JVM has gone.
func (j *jvm) stop() {
	j.requests.Close()
	defer time.AfterFunc(exitPatience, func() { _ = j.process.Kill() }).Stop()
	<-j.exited
}

func (h *Helper) classDir() string { return filepath.Join(h.Dir, "heddle-helper") }

// recoveryDir is where Hadoop keeps a service's state, so what a NodeManager left there is taken up.
func (h *Helper) recoveryDir(name string) string {
	return filepath.Join(h.Dir, "nm-aux-services", name)
}

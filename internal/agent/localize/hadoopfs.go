package localize

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"time"
)

// hadoopFS reads any file system that Hadoop has a driver for, by running
// "hadoop fs" as the resource's owner.
type hadoopFS struct {
	ctx        context.Context
	executable string
	prefix     string // scheme and host
	owner      Owner
	tokenFile  string
}

// OpenHadoopFS returns the source that the hadoop command at executable gives for r.
func OpenHadoopFS(ctx context.Context, executable string, r Resource, owner Owner) (Source, error) {
	tokens, err := os.CreateTemp("", "heddle-tokens-")
	if err != nil {
		return nil, err
	}
	_, err = tokens.Write(owner.Tokens)
	if a := owner.Account; a != nil {
		err = errors.Join(err, tokens.Chown(int(a.UID), int(a.GID)))
	}
	if err = errors.Join(err, tokens.Close()); err != nil {
		return nil, errors.Join(err, os.Remove(tokens.Name()))
	}
	return &hadoopFS{ctx, executable, r.Scheme + "://" + r.Host, owner, tokens.Name()}, nil
}

func (h *hadoopFS) Close() error { return os.Remove(h.tokenFile) }

// toolVariables are passed on from the agent. The rest of its environment may
// hold credentials that are not the owner's.
var toolVariables = []string{"PATH", "LANG", "JAVA_HOME", "HADOOP_HOME", "HADOOP_CONF_DIR", "HADOOP_CLASSPATH", "HADOOP_OPTIONAL_TOOLS"}

func (h *hadoopFS) command(stderr io.Writer, args ...string) *exec.Cmd {
	command := exec.CommandContext(h.ctx, h.executable, append([]string{"fs"}, args...)...)
	command.Dir, command.Stderr, command.WaitDelay = "/", stderr, time.Second
	command.Env = []string{"HADOOP_USER_NAME=" + h.owner.User, "HADOOP_TOKEN_FILE_LOCATION=" + h.tokenFile}
	for _, name := range toolVariables {
		if value, set := os.LookupEnv(name); set {
			command.Env = append(command.Env, name+"="+value)
		}
	}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if a := h.owner.Account; a != nil {
		command.SysProcAttr.Credential = &syscall.Credential{Uid: a.UID, Gid: a.GID, Groups: a.Groups}
	}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	return command
}

var globCharacter = regexp.MustCompile(`[\\*?\[\]{}]`)

// url escapes what the command would take for a pattern.
func (h *hadoopFS) url(path string) string {
	return h.prefix + globCharacter.ReplaceAllString(path, `\$0`)
}

func (h *hadoopFS) failure(err error, stderr *bytes.Buffer) error {
	text := bytes.TrimSpace(stderr.Bytes())
	if bytes.Contains(text, []byte("No such file or directory")) {
		err = fs.ErrNotExist
	}
	return fmt.Errorf("%s fs: %w: %s", h.executable, err, text[max(0, len(text)-1000):])
}

func (h *hadoopFS) Stat(path string) (fs.FileInfo, error) {
	infos, err := h.stat(h.url(path))
	if err != nil {
		return nil, err
	}
	if len(infos) != 1 {
		return nil, fmt.Errorf("%s fs -stat described %d files for %s", h.executable, len(infos), path)
	}
	return infos[0], nil
}

func (h *hadoopFS) ReadDir(path string) ([]fs.FileInfo, error) {
	infos, err := h.stat(h.url(path) + "/*")
	if errors.Is(err, fs.ErrNotExist) { // nothing matched
		return nil, nil
	}
	return infos, err
}

func (h *hadoopFS) stat(pattern string) ([]fs.FileInfo, error) {
	var stderr bytes.Buffer
	out, err := h.command(&stderr, "-stat", "%Y %a %b/%F/%n", pattern).Output()
	if err != nil {
		return nil, h.failure(err, &stderr)
	}
	var infos []fs.FileInfo
	for line := range strings.Lines(string(out)) {
		var info statLine
		parts := strings.SplitN(strings.TrimSuffix(line, "\n"), "/", 3)
		if _, err := fmt.Sscanf(parts[0], "%d %o %d", &info.modified, &info.mode, &info.size); err != nil || len(parts) != 3 {
			continue // a log line
		}
		if info.name = parts[2]; parts[1] == "directory" {
			info.mode |= fs.ModeDir
		}
		infos = append(infos, info)
	}
	return infos, nil
}

func (h *hadoopFS) Open(path string) (io.ReadCloser, error) {
	reader, writer := io.Pipe()
	var stderr bytes.Buffer
	command := h.command(&stderr, "-cat", h.url(path))
	command.Stdout = writer
	go func() {
		err := command.Run()
		if err != nil {
			err = h.failure(err, &stderr)
		}
		writer.CloseWithError(err)
	}()
	return reader, nil
}

// statLine is a file as "hadoop fs -stat" describes it.
type statLine struct {
	name           string
	size, modified int64
	mode           fs.FileMode
}

func (s statLine) Name() string       { return s.name }
func (s statLine) Size() int64        { return s.size }
func (s statLine) Mode() fs.FileMode  { return s.mode }
func (s statLine) ModTime() time.Time { return time.UnixMilli(s.modified) }
func (s statLine) IsDir() bool        { return s.mode.IsDir() }
func (s statLine) Sys() any           { return nil }

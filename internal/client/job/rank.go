package job

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

// Exec replaces this process with the job's command. If it cannot, it returns
// the status that a shell would give.
func (j *Job) Exec() (int, error) {
	err := os.Unsetenv(jobVariable)
	for _, pair := range j.Env {
		name, value, _ := strings.Cut(pair, "=")
		err = errors.Join(err, os.Setenv(name, value))
	}
	if err != nil {
		return 126, err
	}
	path, err := exec.LookPath(j.Args[0])
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return 127, fmt.Errorf("%s: command not found on the node. Send a file of your own with --file and call it as ./NAME; "+
			"for shell syntax, run sh -c '...'", j.Args[0])
	}
	if err == nil {
		err = syscall.Exec(path, j.Args, os.Environ())
	}
	return 126, fmt.Errorf("cannot run %s: %w", j.Args[0], err)
}

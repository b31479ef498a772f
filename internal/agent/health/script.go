package health

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"heddle/internal/site"
)

// maxOutput is how much of a script's output is kept.
const maxOutput = 64 << 10

// checkScript follows Hadoop: a line that starts with ERROR, or a time-out, makes
// the node unhealthy. An exit status does not, so that a slip in the script
// cannot take a whole cluster down.
func (m *Monitor) checkScript(ctx context.Context, script site.Script) {
	output, err := RunScript(ctx, script)
	if ctx.Err() != nil {
		return
	}
	var found finding
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		found.text = err.Error()
	} else if err != nil {
		found = finding{err.Error(), true}
	} else if at := strings.Index("\n"+output, "\nERROR"); at >= 0 {
		found = finding{fmt.Sprintf("%.4096s", strings.TrimSpace(output[at:])), true}
	}
	m.record(strings.Join(append([]string{script.Path}, script.Args...), " "), found)
}

// RunScript returns a script's standard output. At the time-out it kills the
// script and its children.
func RunScript(ctx context.Context, script site.Script) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, script.Timeout)
	defer cancel()
	var output firstBytes
	command := exec.CommandContext(ctx, script.Path, script.Args...)
	command.Stdout, command.WaitDelay = &output, time.Second
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	switch err := command.Run(); {
	case ctx.Err() != nil:
		return "", fmt.Errorf("the script %s timed out after %s", script.Path, script.Timeout)
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return "", fmt.Errorf("the script %s failed: %w", script.Path, err)
	}
	return string(output), nil
}

// firstBytes keeps the start of what is written to it.
type firstBytes []byte

func (b *firstBytes) Write(p []byte) (int, error) {
	*b = append(*b, p[:min(len(p), maxOutput-len(*b))]...)
	return len(p), nil
}

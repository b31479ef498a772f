package harness

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// sweep ends what a cluster's daemons left running, and removes its folder.
func sweep(t T, dir string) {
	Eventually(t, "containers to end", func() error {
		pids := ProcessesIn(dir)
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended
		}
		if len(pids) > 0 {
			return fmt.Errorf("still running: %v", pids)
		}
		return nil
	})
	if t.Failed() {
		printLogs(t, dir)
	}
	if os.Getenv("HEDDLE_KEEP") != "" {
		t.Logf("kept %s", dir)
	} else if err := os.RemoveAll(dir); err != nil {
		t.Logf("cleaning up: %v", err)
	}
}

// ProcessesIn returns the processes that work in dir or below it. Containers are
// meant to outlive their agent, so this is how a cluster's own are known.
func ProcessesIn(dir string) []int {
	var pids []int
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(link)))
		cwd, _ := os.Readlink(link)
		if strings.HasPrefix(cwd+"/", dir+"/") && pid != os.Getpid() && !hasTerminal(pid) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// hasTerminal tells the shell of someone who is looking at the folder from a container.
func hasTerminal(pid int) bool {
	stdin, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/0", pid))
	return strings.HasPrefix(stdin, "/dev/pts/")
}

func printLogs(t T, dir string) {
	const most = 25
	printed := 0
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		name := filepath.Base(path)
		if name == "local" {
			return filepath.SkipDir
		}
		isLog := strings.HasSuffix(name, ".err") || name == "stderr" || name == "syslog"
		if !isLog || printed == most {
			return nil
		}
		if text := readText(path); text != "" {
			t.Logf("---- %s\n%s", strings.TrimPrefix(path, dir+"/"), tail(text))
			printed++
		}
		return nil
	})
}

// tail returns the end of a log, without the frames of Java's stack traces.
func tail(text string) string {
	var lines []string
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "\tat ") {
			lines = append(lines, fmt.Sprintf("%.300s", strings.TrimRight(line, "\n")))
		}
	}
	return strings.Join(lines[max(0, len(lines)-20):], "\n")
}

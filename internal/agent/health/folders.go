package health

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"heddle/internal/agent/account"
	"heddle/internal/site"
)

// Folders are a node's local folders or its log folders, usually one to a disk.
type Folders struct {
	kind  string
	all   []string
	rules site.Disks

	mu      sync.Mutex
	good    []string
	bad     []string
	problem string
	turn    int
}

// ErrNoDisk is wrapped by the error of a node whose folders are all bad.
var ErrNoDisk = errors.New("no disk can be used")

// Good returns the folders that take new files.
func (f *Folders) Good() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.good
}

// Bad counts the folders that are full or broken.
func (f *Folders) Bad() int { return len(f.all) - len(f.Good()) }

// Pick returns each good folder in turn.
func (f *Folders) Pick() (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.good) == 0 {
		return "", fmt.Errorf("%w: %s", ErrNoDisk, f.problem)
	}
	f.turn++
	return f.good[f.turn%len(f.good)], nil
}

// check must not be called concurrently with itself.
func (f *Folders) check() finding {
	var good, bad, reasons []string
	for _, folder := range f.all {
		if err := f.checkOne(folder); err != nil {
			bad, reasons = append(bad, folder), append(reasons, err.Error())
		} else {
			good = append(good, folder)
		}
	}
	var found finding
	if len(bad) > 0 {
		found.text = fmt.Sprintf("%d/%d %s are bad: %s", len(bad), len(f.all), f.kind, strings.Join(reasons, ", "))
		found.fatal = len(good) == 0 || float64(len(good)) < f.rules.MinHealthy*float64(len(f.all))
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.good, f.bad, f.problem = good, bad, found.text
	return found
}

func (f *Folders) checkOne(folder string) error {
	if err := account.MakeShared(folder); err != nil || !f.rules.Check {
		return err
	}
	var disk syscall.Statfs_t
	if err := syscall.Statfs(folder, &disk); err != nil {
		return fmt.Errorf("%s: %w", folder, err)
	}
	limit := f.rules.FullPercent
	if slices.Contains(f.bad, folder) {
		limit = f.rules.AgainPercent
	}
	used, freeMB := 100-100*float64(disk.Bavail)/float64(disk.Blocks), int64(float64(disk.Bavail)*float64(disk.Bsize))>>20
	switch {
	case used > limit:
		return fmt.Errorf("%s is %.1f%% full, above the %g%% of yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage", folder, used, limit)
	case freeMB < f.rules.MinFreeMB:
		return fmt.Errorf("%s has %d MiB free, below the %d of yarn.nodemanager.disk-health-checker.min-free-space-per-disk-mb", folder, freeMB, f.rules.MinFreeMB)
	}
	return tryWriting(folder)
}

func tryWriting(folder string) error {
	probe, err := os.CreateTemp(folder, ".probe")
	if err != nil {
		return err
	}
	_, err = probe.WriteString("probe")
	return errors.Join(err, probe.Close(), os.Remove(probe.Name()))
}

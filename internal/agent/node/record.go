package node

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"heddle/internal/agent/cgroup"
	"heddle/internal/agent/gpu"
	"heddle/internal/agent/localize"
	"heddle/internal/agent/logs"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/resource"
)

// Hadoop's exit statuses for containers that did not end by themselves.
const (
	NotLaunched     = -1
	Aborted         = -100
	DisksFailed     = -101
	OverVirtual     = -103
	OverPhysical    = -104
	KilledByMaster  = -105
	KilledByManager = -106
	KilledAfterApp  = -107
)

// Grant is what the manager has signed for a container.
type Grant struct {
	ID        yarnid.Container `json:"id"`
	User      string           `json:"user"`
	Size      map[string]int64 `json:"size"` // by name, since the types may change between runs
	Version   int32            `json:"version"`
	Priority  int32            `json:"priority"`
	Created   int64            `json:"created"`
	Partition string           `json:"partition,omitempty"`
	RequestID int64            `json:"requestId"`
	Tags      []string         `json:"tags,omitempty"`
	Master    bool             `json:"master,omitempty"`
}

func (g Grant) memoryBytes() int64 { return g.Size[resource.MemoryName] << 20 }

// Vector returns the size, without any type that the cluster no longer has.
func (g Grant) Vector(types resource.Types) (v resource.Vector) {
	for i, t := range types {
		v[i] = g.Size[t.Name]
	}
	return v
}

// Program is what a master wants run in a container.
type Program struct {
	Commands  []string                     `json:"commands"`
	Env       map[string]string            `json:"env,omitempty"`
	Tokens    []byte                       `json:"tokens"`
	Resources map[string]localize.Resource `json:"resources,omitempty"` // by the name of the link
	Retry     *Retry                       `json:"retry,omitempty"`
}

// Retry says when a command that fails is run again in the same container.
type Retry struct {
	Statuses []int         `json:"statuses"` // nil for every failure
	Max      int           `json:"max"`      // below 0 for no limit
	Pause    time.Duration `json:"pause"`
	Window   time.Duration `json:"window"` // if above 0, older failures do not count
}

// Request asks for a container.
type Request struct {
	Grant
	Program
	ServiceData      map[string][]byte
	ViewACL          string
	ModifyACL        string
	Logs, RolledLogs logs.Patterns // of the files to aggregate at the end, and before it
	Key              token.Key     // the one that signed the caller's token
}

// End is how a container ended, or why it is being stopped.
type End struct {
	Status      int    `json:"status"`
	Diagnostics string `json:"diagnostics,omitempty"`
}

// placement is what a container has been given on the machine.
type placement struct {
	WorkDir string       `json:"workDir"`
	GPUs    []gpu.Device `json:"gpus"`
	Cgroup  cgroup.Group `json:"cgroup"`
	Engine  string       `json:"engine,omitempty"` // its path, for a container in an image
}

// run counts the launches of a container's command.
type run struct {
	Number   int     `json:"number"`
	Failures []int64 `json:"failures"` // the times of the latest, in Unix milliseconds
}

// record is what survives of a container when the agent restarts. On disk it is
// a journal: each line sets some fields. It is not synced, because no container
// survives a crash of the machine.
type record struct {
	Grant   *Grant     `json:"grant,omitempty"`
	Program *Program   `json:"program,omitempty"`
	Placed  *placement `json:"placed,omitempty"`
	Run     *run       `json:"run,omitempty"`
	Stop    *End       `json:"stop,omitempty"`
	End     *End       `json:"end,omitempty"`
	Used    *Consumed  `json:"used,omitempty"`
}

// Consumed is the most memory that a container was seen to hold, in bytes, and its processor time.
type Consumed struct {
	PeakMemory int64         `json:"peakMemory"`
	CPU        time.Duration `json:"cpu"`
}

// appendLine starts with a newline, so that a torn line cannot spoil the next.
func appendLine(path string, change any) error {
	line, err := json.Marshal(change)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(append([]byte{'\n'}, line...))
	return errors.Join(err, file.Close())
}

// replay applies each whole line of a journal to into.
func replay(path string, into any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	for line := range bytes.Lines(text) {
		if !json.Valid(line) {
			continue
		}
		if err := json.Unmarshal(line, into); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

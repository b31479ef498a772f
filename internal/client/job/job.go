// Package job is the application behind `heddle run`: a command, run once for
// each rank, under a master that is heddle itself.
//
// The [Job] travels in an environment variable, so that no shell ever reads
// its arguments. The master writes an [Event] on its stdout for each container
// that it starts, which is how the submitter finds the output.
package job

import (
	"bytes"
	"encoding/base64"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"heddle/internal/hadoop/sasl"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/resource"
)

// The hidden commands that containers run.
const (
	MasterCommand = "run-master"
	RankCommand   = "run-rank"
)

// MaxCount bounds the ranks of one job.
const MaxCount = 100_000

const (
	jobVariable = "HEDDLE_JOB"
	// Linux refuses a longer environment variable.
	maxEncodedBytes = 127 << 10
)

// Job is what to run, and where.
type Job struct {
	Args []string
	// Env holds NAME=VALUE pairs.
	Env   []string
	Files []File
	Count int
	// Gang starts the ranks together, and stops all when one fails. They then start again, Retries times at most.
	Gang    bool
	Retries int

	Types     resource.Types
	Size      resource.Vector
	Partition string

	// Schedulers are the managers' addresses for masters.
	Schedulers []string
	Protection sasl.Protections
}

// File is copied into each rank's working folder. Nodes read it at Path.
type File struct {
	Path           string
	Size, Modified int64
}

// NewFile describes the file at path as it is now.
func NewFile(path string) (File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return File{}, err
	}
	path, err = filepath.Abs(path)
	return File{path, info.Size(), info.ModTime().UnixMilli()}, err
}

// Name is the file's name in the working folder.
func (f File) Name() string { return filepath.Base(f.Path) }

// MasterContext returns how to launch the job's master.
func (j *Job) MasterContext() (*yarnpb.ContainerLaunchContextProto, error) {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(j); err != nil {
		return nil, err
	}
	encoded := base64.StdEncoding.EncodeToString(data.Bytes())
	if len(encoded) > maxEncodedBytes {
		return nil, errors.New("the command line is over the limit of about 90 KiB; put it in a script, and pass that with --file")
	}
	return launchContext(MasterCommand, encoded), nil
}

func (j *Job) rankContext(rank int, env ...*yarnpb.StringStringMapProto) *yarnpb.ContainerLaunchContextProto {
	launch := launchContext(RankCommand, os.Getenv(jobVariable))
	launch.Environment = append(launch.Environment,
		variable("HEDDLE_RANK", strconv.Itoa(rank)), variable("HEDDLE_COUNT", strconv.Itoa(j.Count)))
	launch.Environment = append(launch.Environment, env...)
	for _, f := range j.Files {
		launch.LocalResources = append(launch.LocalResources, &yarnpb.StringLocalResourceMapProto{
			Key: new(f.Name()),
			Value: &yarnpb.LocalResourceProto{
				Resource: &yarnpb.URLProto{Scheme: new("file"), Port: new(int32(-1)), File: &f.Path},
				Size:     &f.Size, Timestamp: &f.Modified,
				Type:       yarnpb.LocalResourceTypeProto_FILE.Enum(),
				Visibility: yarnpb.LocalResourceVisibilityProto_APPLICATION.Enum(),
			},
		})
	}
	return launch
}

// launchContext runs the agent's own binary, or under Hadoop's NodeManager the
// heddle on the default PATH. The backslashes are for the first of two shells.
func launchContext(command, encoded string) *yarnpb.ContainerLaunchContextProto {
	return &yarnpb.ContainerLaunchContextProto{
		Command:     []string{"exec", `\"\${HEDDLE_EXECUTABLE:-heddle}\"`, command, "1><LOG_DIR>/stdout", "2><LOG_DIR>/stderr"},
		Environment: []*yarnpb.StringStringMapProto{variable(jobVariable, encoded)},
	}
}

func variable(name, value string) *yarnpb.StringStringMapProto {
	return &yarnpb.StringStringMapProto{Key: &name, Value: &value}
}

// FromEnvironment returns the job that this container belongs to.
func FromEnvironment() (*Job, error) {
	j := &Job{}
	data, err := base64.StdEncoding.DecodeString(os.Getenv(jobVariable))
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(j)
	}
	if err != nil {
		return nil, fmt.Errorf("this command is only for the containers of `heddle run`: $%s holds no job (%w)", jobVariable, err)
	}
	return j, nil
}

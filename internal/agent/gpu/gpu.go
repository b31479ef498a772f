// Package gpu finds a node's NVIDIA GPUs and lends each to one container at a time.
package gpu

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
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

// Major is the major number of /dev/nvidiaN.
const Major = 195

// Device is one GPU.
type Device struct {
	Index int    `json:"index"` // as nvidia-smi counts
	Minor int    `json:"minor"` // the N of /dev/nvidiaN
	UUID  string `json:"uuid"`  // empty if the operator listed the device
	Model string `json:"model,omitempty"`
	MIG   bool   `json:"-"` // it is in MIG mode, in which CUDA cannot use it whole
}

// ID names the device to CUDA and to container engines. A UUID is preferred, as
// it still names the same device when the others are hidden.
func (d Device) ID() string {
	if d.UUID != "" {
		return d.UUID
	}
	return strconv.Itoa(d.Index)
}

// Files returns the device files that a user of the devices needs: their own,
// and those of the driver's that this machine has.
func Files(devices []Device) []string {
	var files []string
	for _, device := range devices {
		files = append(files, "/dev/nvidia"+strconv.Itoa(device.Minor))
	}
	for _, file := range []string{"/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia-uvm-tools", "/dev/nvidia-modeset"} {
		if _, err := os.Stat(file); err == nil {
			files = append(files, file)
		}
	}
	return files
}

// Visible returns the value of CUDA_VISIBLE_DEVICES for a container that holds
// devices. If the node's other GPUs are hidden from it, CUDA counts from 0.
func Visible(devices []Device, othersHidden bool) string {
	ids := make([]string, len(devices))
	for i, device := range devices {
		if othersHidden {
			device.Index = i
		}
		ids[i] = device.ID()
	}
	return strings.Join(ids, ",")
}

// Discover asks nvidia-smi, at path, for the node's devices.
func Discover(ctx context.Context, path string, timeout time.Duration) ([]Device, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var output bytes.Buffer
	command := exec.CommandContext(ctx, path, "-x", "-q")
	command.Stdout, command.Stderr = &output, &output
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // it may be a wrapper script
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	// With a wedged driver it cannot even be killed, so nothing waits for its end.
	done := make(chan error, 1)
	go func() { done <- command.Run() }()
	select {
	case <-ctx.Done():
		return nil, fmt.Errorf("%s -x -q did not answer within %s; the driver may be stuck", path, timeout)
	case err := <-done:
		if err != nil {
			return nil, fmt.Errorf("%s -x -q failed: %w: %.300s", path, err, bytes.TrimSpace(output.Bytes()))
		}
	}
	devices, err := parseReport(output.Bytes())
	if err != nil {
		return nil, fmt.Errorf("reading the output of %s -x -q: %w", path, err)
	}
	return devices, nil
}

func parseReport(text []byte) ([]Device, error) {
	var report struct {
		XMLName xml.Name `xml:"nvidia_smi_log"`
		GPUs    []struct {
			Model string `xml:"product_name"`
			UUID  string `xml:"uuid"`
			Minor string `xml:"minor_number"`
			MIG   string `xml:"mig_mode>current_mig"`
		} `xml:"gpu"`
	}
	if err := xml.Unmarshal(text, &report); err != nil {
		return nil, err
	}
	devices := make([]Device, len(report.GPUs))
	for i, found := range report.GPUs {
		minor, err := strconv.Atoi(strings.TrimSpace(found.Minor))
		if err != nil {
			return nil, fmt.Errorf("GPU %d has the minor number %q", i, found.Minor)
		}
		devices[i] = Device{Index: i, Minor: minor, UUID: strings.TrimSpace(found.UUID), Model: strings.TrimSpace(found.Model)}
		devices[i].MIG = strings.EqualFold(strings.TrimSpace(found.MIG), "Enabled")
	}
	return devices, nil
}

// ParseList reads Hadoop's list of devices, "index:minor,index:minor".
func ParseList(text string) ([]Device, error) {
	var devices []Device
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		first, second, _ := strings.Cut(item, ":")
		index, indexErr := strconv.ParseUint(strings.TrimSpace(first), 10, 16)
		minor, minorErr := strconv.ParseUint(strings.TrimSpace(second), 10, 16)
		if errors.Join(indexErr, minorErr) != nil {
			return nil, fmt.Errorf("%q is not INDEX:MINOR, such as 0:0", item)
		}
		device := Device{Index: int(index), Minor: int(minor)}
		if slices.ContainsFunc(devices, func(d Device) bool { return d.Index == device.Index || d.Minor == device.Minor }) {
			return nil, fmt.Errorf("%q repeats an index or a minor number", item)
		}
		devices = append(devices, device)
	}
	return devices, nil
}

// Minors returns the minor numbers of the given devices, and of any other GPU
// that has a file in /dev.
func Minors(devices []Device) []int {
	var minors []int
	for _, device := range devices {
		minors = append(minors, device.Minor)
	}
	files, _ := filepath.Glob("/dev/nvidia[0-9]*")
	for _, file := range files {
		if minor, err := strconv.Atoi(strings.TrimPrefix(file, "/dev/nvidia")); err == nil {
			minors = append(minors, minor)
		}
	}
	slices.Sort(minors)
	return slices.Compact(minors)
}

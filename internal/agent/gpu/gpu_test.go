package gpu

import (
	"fmt"
	"strings"
	"testing"
)

func TestListsOfDevices(t *testing.T) {
	for text, want := range map[string]string{
		" 0:3 ,\n1 : 2,": "[{0 3   false} {1 2   false}] <nil>",
		"0,1":            `"0" is not INDEX:MINOR`,
		"0:-1":           `"0:-1" is not INDEX:MINOR`,
		"0:1,1:1":        `"1:1" repeats`,
	} {
		if got := fmt.Sprint(ParseList(text)); !strings.Contains(got, want) {
			t.Errorf("%q gave %s, want %s", text, got, want)
		}
	}
}

func TestReportsThatNameNoDeviceAreRefused(t *testing.T) {
	for _, text := range []string{"Failed to initialize NVML", "<html/>", "<nvidia_smi_log><gpu><minor_number>N/A</minor_number></gpu></nvidia_smi_log>"} {
		if devices, err := parseReport([]byte(text)); err == nil {
			t.Errorf("%q gave %v", text, devices)
		}
	}
}

func TestCUDACountsOnlyTheDevicesItCanOpen(t *testing.T) {
	listed := []Device{{Index: 2}, {Index: 5}}
	if open, hidden := Visible(listed, false), Visible(listed, true); open != "2,5" || hidden != "0,1" {
		t.Errorf("got %q among all devices, and %q alone", open, hidden)
	}
}

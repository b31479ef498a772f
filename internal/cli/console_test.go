package cli

import (
	"io"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestLinesOfRanksStayWhole(t *testing.T) {
	var out strings.Builder
	cmd := &cobra.Command{}
	cmd.SetOut(&out)
	c := &console{cmd: cmd, byLine: true, label: true}
	a, b := c.Output(0, "stdout"), c.Output(1, "stdout")
	_, _ = io.WriteString(a, "one, ")
	_, _ = io.WriteString(b, "two\nthree")
	_, _ = io.WriteString(a, "ended\n")
	a.Close()
	b.Close()
	if want := "1: two\n0: one, ended\n1: three\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}

func TestOtherUsersTextCannotDriveTheTerminal(t *testing.T) {
	var out strings.Builder
	if err := newTable(&out, "a\x1b[2J\tb\nc", "").flush(); err != nil || out.String() != "a [2J b c  -\n" {
		t.Errorf("got %q, %v", out.String(), err)
	}
}

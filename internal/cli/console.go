package cli

import (
	"bytes"
	"fmt"
	"io"
	"sync"

	"github.com/spf13/cobra"
)

// longestLine is the most that is held back in wait for the end of a line.
const longestLine = 64 << 10

// console merges the output of several containers.
type console struct {
	cmd *cobra.Command
	// byLine keeps one container's line whole; label starts it with the rank.
	byLine, label bool
	// broken is called when output can no longer be written.
	broken func()

	mu sync.Mutex
}

// Notice implements client.Viewer.
func (c *console) Notice(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cmd.PrintErrf("heddle: %s\n", paragraph(text))
}

// Output implements client.Viewer.
func (c *console) Output(rank int, file string) io.WriteCloser {
	s := &stream{console: c, w: c.cmd.OutOrStdout()}
	if file == "stderr" {
		s.w = c.cmd.ErrOrStderr()
	}
	if c.label {
		s.prefix = fmt.Sprintf("%d: ", rank)
	}
	return s
}

// stream is one file's way onto a console.
type stream struct {
	*console
	w      io.Writer
	prefix string
	held   []byte
}

func (s *stream) Write(p []byte) (int, error) {
	s.held = append(s.held, p...)
	ready := len(s.held)
	if end := bytes.LastIndexByte(s.held, '\n') + 1; s.byLine && ready-end < longestLine {
		ready = end
	}
	err := s.send(s.held[:ready])
	s.held = append(s.held[:0], s.held[ready:]...)
	return len(p), err
}

func (s *stream) Close() error {
	if len(s.held) > 0 && s.prefix != "" {
		s.held = append(s.held, '\n')
	}
	return s.send(s.held)
}

func (s *stream) send(text []byte) error {
	if s.prefix != "" {
		var labelled []byte
		for line := range bytes.Lines(text) {
			labelled = append(append(labelled, s.prefix...), line...)
		}
		text = labelled
	}
	if len(text) == 0 {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	_, err := s.w.Write(text)
	if err != nil {
		s.broken()
	}
	return err
}

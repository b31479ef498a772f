package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
	"time"
)

// plainLog is slog's text format, except that the message comes first and is
// not quoted, for a person who watches the terminal.
type plainLog struct {
	slog.Handler // writes only the attributes, into out.attributes
	out          *plainOutput
}

type plainOutput struct {
	sync.Mutex
	w          io.Writer
	attributes bytes.Buffer
}

func newPlainLog(w io.Writer, level slog.Level) slog.Handler {
	out := &plainOutput{w: w}
	onlyAttributes := func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey || a.Key == slog.LevelKey || a.Key == slog.MessageKey {
			return slog.Attr{}
		}
		return a
	}
	return plainLog{slog.NewTextHandler(&out.attributes, &slog.HandlerOptions{Level: level, ReplaceAttr: onlyAttributes}), out}
}

func (l plainLog) Handle(ctx context.Context, r slog.Record) error {
	l.out.Lock()
	defer l.out.Unlock()
	l.out.attributes.Reset()
	if err := l.Handler.Handle(ctx, r); err != nil {
		return err
	}
	// Indenting keeps a message of several lines from posing as several records.
	message := strings.ReplaceAll(paragraph(r.Message), "\n", "\n    ")
	line := fmt.Sprintf("%s %s %s  %s", r.Time.Format(time.DateTime), r.Level, message, &l.out.attributes)
	_, err := fmt.Fprintln(l.out.w, strings.TrimSpace(line))
	return err
}

func (l plainLog) WithAttrs(attrs []slog.Attr) slog.Handler {
	return plainLog{l.Handler.WithAttrs(attrs), l.out}
}

func (l plainLog) WithGroup(name string) slog.Handler {
	return plainLog{l.Handler.WithGroup(name), l.out}
}

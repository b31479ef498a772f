package yarnid

import (
	"fmt"
	"strconv"
	"strings"
)

// ParseApp reads an application id.
func ParseApp(text string) (App, error) {
	n, ok := numbers(text, "application_", 63, 31)
	if !ok {
		return App{}, fmt.Errorf("%q is not an application id, which looks like application_1700000000000_0001", text)
	}
	return App{n[0], int32(n[1])}, nil
}

// ParseAttempt reads an attempt id.
func ParseAttempt(text string) (Attempt, error) {
	n, ok := numbers(text, "appattempt_", 63, 31, 31)
	if !ok {
		return Attempt{}, fmt.Errorf("%q is not an attempt id, which looks like appattempt_1700000000000_0001_000001", text)
	}
	return App{n[0], int32(n[1])}.Attempt(int32(n[2])), nil
}

// ParseContainer reads a container id, with or without an epoch.
func ParseContainer(text string) (Container, error) {
	withEpoch := text
	if !strings.HasPrefix(text, "container_e") {
		withEpoch = strings.Replace(text, "container_", "container_e0_", 1)
	}
	n, ok := numbers(withEpoch, "container_e", 63-epochShift, 63, 31, 31, epochShift)
	if !ok {
		return Container{}, fmt.Errorf("%q is not a container id, which looks like container_1700000000000_0001_01_000001", text)
	}
	return App{n[1], int32(n[2])}.Attempt(int32(n[3])).Container(n[0], n[4]), nil
}

// numbers reads the underscore-separated numbers after prefix, each within its width in bits.
func numbers(text, prefix string, bits ...int) ([]int64, bool) {
	rest, ok := strings.CutPrefix(text, prefix)
	fields := strings.SplitN(rest, "_", len(bits))
	if !ok || len(fields) != len(bits) {
		return nil, false
	}
	values := make([]int64, len(fields))
	for i, field := range fields {
		n, err := strconv.ParseUint(field, 10, bits[i])
		if err != nil {
			return nil, false
		}
		values[i] = int64(n)
	}
	return values, true
}

// MarshalText implements encoding.TextMarshaler.
func (a App) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// MarshalText implements encoding.TextMarshaler.
func (a Attempt) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// MarshalText implements encoding.TextMarshaler.
func (c Container) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (a *App) UnmarshalText(text []byte) (err error) {
	*a, err = ParseApp(string(text))
	return err
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (a *Attempt) UnmarshalText(text []byte) (err error) {
	*a, err = ParseAttempt(string(text))
	return err
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (c *Container) UnmarshalText(text []byte) (err error) {
	*c, err = ParseContainer(string(text))
	return err
}

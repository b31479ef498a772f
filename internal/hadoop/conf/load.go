package conf

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Limits on one file together with all that it includes.
const (
	MaxBytes        = 64 << 20
	MaxIncludes     = 1000
	MaxIncludeDepth = 16
)

var errTooLarge = fmt.Errorf("the configuration is larger than the limit of %d MiB", MaxBytes>>20)

// Load reads a file and the local files that it includes. The Config is never
// nil, but is incomplete if the problems hold an error.
func Load(path string) (*Config, Problems) {
	l := &loader{config: &Config{Variables: ProcessVariables}, allowIncludes: true}
	if err := l.file(path); err != nil {
		l.fail(Source{File: path}, "%v", err)
	}
	return l.config, l.problems
}

// Parse reads a document that may have come from the network: it can neither
// include a file nor refer to the environment. name is the File of its properties.
func Parse(name string, data []byte) (*Config, Problems) {
	l := &loader{config: &Config{}}
	if len(data) > MaxBytes {
		l.fail(Source{File: name}, "%v", errTooLarge)
	} else {
		l.document(name, data)
	}
	return l.config, l.problems
}

// loader gathers the properties of a document and of its includes.
type loader struct {
	config        *Config
	problems      Problems
	allowIncludes bool
	open          []string // the chain of files being read
	bytes         int
	includes      int
}

func (l *loader) fail(at Source, format string, args ...any) {
	l.problems = append(l.problems, Property{Source: at}.Errorf(format, args...))
}

func (l *loader) add(p Property) {
	if old, ok := l.config.Lookup(p.Key); ok && !old.Final && old.Value != p.Value {
		l.problems = append(l.problems, p.Warnf("is also set at %s; this later value wins", old.Source))
	}
	l.problems = append(l.problems, l.config.override(p)...)
}

func (l *loader) file(path string) error {
	data, err := readAtMost(path, MaxBytes-l.bytes)
	if err != nil {
		return err
	}
	l.bytes += len(data)
	l.open = append(l.open, filepath.Clean(path))
	l.document(path, data)
	l.open = l.open[:len(l.open)-1]
	return nil
}

func readAtMost(path string, limit int) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot be read: %w", errors.Unwrap(err))
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, int64(limit)+1))
	if err != nil {
		return nil, fmt.Errorf("cannot be read: %w", errors.Unwrap(err))
	}
	if len(data) > limit {
		return nil, errTooLarge
	}
	return data, nil
}

// include splices in the file that href names. A missing one is fs.ErrNotExist.
func (l *loader) include(from, href string) error {
	if !l.allowIncludes {
		return errors.New("only a file on disk may include another; send the properties themselves")
	}
	path, err := localPath(from, href)
	if err != nil {
		return err
	}
	l.includes++
	switch info, err := os.Stat(path); {
	case slices.Contains(l.open, path):
		return fmt.Errorf("the includes form a cycle: %s -> %s", strings.Join(l.open, " -> "), path)
	case len(l.open) > MaxIncludeDepth:
		return fmt.Errorf("includes are nested deeper than the limit of %d", MaxIncludeDepth)
	case l.includes > MaxIncludes:
		return fmt.Errorf("there are more includes than the limit of %d", MaxIncludes)
	case errors.Is(err, fs.ErrNotExist):
		return fs.ErrNotExist
	case err == nil && !info.Mode().IsRegular():
		return errors.New("it is not a regular file")
	}
	return l.file(path)
}

func localPath(from, href string) (string, error) {
	path := href
	if u, err := url.Parse(href); err == nil && u.Scheme != "" {
		if u.Scheme != "file" || u.Host != "" && u.Host != "localhost" {
			return "", errors.New("only local files can be included; copy it beside this one")
		}
		path = u.Path + u.Opaque
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(from), path)
	}
	return filepath.Clean(path), nil
}

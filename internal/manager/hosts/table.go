package hosts

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"
)

// table is a file of racks, read again whenever it has changed.
type table struct {
	path string

	mu       sync.Mutex
	modified time.Time
	racks    map[string]string
}

func (t *table) find(ctx context.Context, host string) (string, error) {
	racks, err := t.current()
	if err != nil {
		return "", err
	}
	if rack, ok := racks[strings.ToLower(host)]; ok {
		return rack, nil
	}
	if rack, ok := racks[address(ctx, host)]; ok {
		return rack, nil
	}
	return "", fmt.Errorf("%s has no line for it", t.path)
}

func (t *table) current() (map[string]string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	info, err := os.Stat(t.path)
	if err != nil || t.racks != nil && info.ModTime().Equal(t.modified) {
		return t.racks, err
	}
	t.racks, err = readTable(t.path)
	t.modified = info.ModTime()
	return t.racks, err
}

func readTable(path string) (map[string]string, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	lines, err := splitLines(path, data)
	if err != nil {
		return nil, err
	}
	racks := map[string]string{}
	for i, words := range lines {
		switch len(words) {
		case 0:
		case 2:
			racks[strings.ToLower(words[0])] = words[1]
		default:
			return nil, fmt.Errorf("%s:%d: a line holds a host and its rack, with blanks between", path, i+1)
		}
	}
	return racks, nil
}

// Package account decides which operating-system user a container runs as, and
// lets an agent that is root touch files with only that user's rights.
package account

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Account is an operating-system user. A nil *Account is the agent's own user,
// and every method accepts it.
type Account struct {
	Name   string   `json:"name"`
	UID    uint32   `json:"uid"`
	GID    uint32   `json:"gid"`
	Groups []uint32 `json:"groups"`
}

const lookupTimeout = 30 * time.Second

// Lookup finds a user through id(1), which unlike a static binary can ask NSS.
func Lookup(name string) (*Account, error) {
	ids, err := idNumbers("-u", name)
	if err != nil {
		return nil, err
	}
	groups, err := idNumbers("-G", name) // the primary group comes first
	if err != nil {
		return nil, err
	}
	return &Account{Name: name, UID: ids[0], GID: groups[0], Groups: groups}, nil
}

func idNumbers(flag, name string) ([]uint32, error) {
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	out, err := exec.CommandContext(ctx, "id", flag, "--", name).Output()
	if err != nil || len(bytes.TrimSpace(out)) == 0 {
		return nil, fmt.Errorf("User %s not found on this node (id %s: %w)", name, flag, err)
	}
	var numbers []uint32
	for field := range strings.FieldsSeq(string(out)) {
		n, err := strconv.ParseUint(field, 10, 32)
		if err != nil {
			return nil, fmt.Errorf("id %s %s printed %q, which is not a number", flag, name, field)
		}
		numbers = append(numbers, uint32(n))
	}
	return numbers, nil
}

// Do runs work with the account's rights over files, and no others. Goroutines
// that work starts do not inherit the restriction.
func (a *Account) Do(work func() error) error {
	if a == nil {
		return work()
	}
	return a.impersonate(work)
}

// Open opens a regular file for reading, with the account's rights.
func (a *Account) Open(path string) (file *os.File, err error) {
	err = a.Do(func() error {
		file, err = openRegular(path)
		return err
	})
	return file, err
}

// MakeHome creates a folder that only the account can enter. Its parent must be
// one that only the agent can write to.
func (a *Account) MakeHome(path string) error {
	if err := os.Mkdir(path, 0o700); err != nil && !os.IsExist(err) {
		return err
	}
	if a == nil {
		return nil
	}
	return os.Lchown(path, int(a.UID), int(a.GID))
}

// Give hands a private tree to the account. Children go before their parents,
// so that the account cannot enter the tree until all of it is done.
func (a *Account) Give(root string) error {
	if a == nil {
		return nil
	}
	var paths []string
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	})
	if err != nil {
		return err
	}
	for _, path := range slices.Backward(paths) {
		if err := os.Lchown(path, int(a.UID), int(a.GID)); err != nil {
			return err
		}
	}
	return nil
}

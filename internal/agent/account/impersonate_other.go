//go:build !linux

package account

import (
	"fmt"
	"os"
	"syscall"
)

func openToRead(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func (a *Account) impersonate(func() error) error {
	return fmt.Errorf("cannot act as user %s: only Linux is supported", a.Name)
}

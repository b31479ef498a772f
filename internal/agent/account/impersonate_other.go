//go:build !linux

package account

import "fmt"

func (a *Account) impersonate(func() error) error {
	return fmt.Errorf("cannot act as user %s: only Linux is supported", a.Name)
}

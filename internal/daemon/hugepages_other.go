//go:build !linux

package daemon

import "context"

func useHugePages(context.Context) {}

package shim

import "os"

// self names this binary even after an upgrade has replaced its file.
func self() (string, error) { return "/proc/self/exe", nil }

// blockOn does nothing, because the runtime can poll a named pipe on Linux.
func blockOn(*os.File) error { return nil }

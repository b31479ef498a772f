package daemon

import (
	"bytes"
	"context"
	"os"
	"reflect"
	"runtime/metrics"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// A large manager spends much of its time on misses of the processor's page tables. Go does not
// ask for huge pages, so where the kernel gives them only on request, the manager asks.

// hugePageStep is how much the heap grows between requests. A smaller heap never gets one.
const hugePageStep = 64 << 20

// useHugePages follows the heap's growth until ctx ends.
func useHugePages(ctx context.Context) {
	// With "always" there is nothing to do, and "never" is the operator's choice, which MADV_COLLAPSE would ignore.
	if mode, _ := os.ReadFile("/sys/kernel/mm/transparent_hugepage/enabled"); !bytes.Contains(mode, []byte("[madvise]")) {
		return
	}
	ticker := time.NewTicker(250 * time.Millisecond)
	defer ticker.Stop()
	// The heap grows upwards, so it is enough to start from anything in it.
	next, mapped := reflect.ValueOf(ticker).Pointer(), []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
	for advised := uint64(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if metrics.Read(mapped); mapped[0].Value.Uint64() >= advised+hugePageStep {
			advised, next = mapped[0].Value.Uint64(), adviseHugePages(next)
		}
	}
}

// adviseHugePages covers the writable memory from an address up to the next gap, and returns
// where to go on from. It is only advice, so failures are ignored.
func adviseHugePages(from uintptr) uintptr {
	const hugePage = 2 << 20
	self, err := procfs.Self()
	if err != nil {
		return from
	}
	mappings, _ := self.ProcMaps()
	end := from
	for _, m := range mappings {
		if m.StartAddr <= end && end < m.EndAddr && m.Perms.Write {
			end = m.EndAddr
		}
	}
	from &^= hugePage - 1
	// The second, from Linux 6.1, converts what is already in use without waiting for khugepaged.
	for _, advice := range []uintptr{unix.MADV_HUGEPAGE, unix.MADV_COLLAPSE} {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, from, end-from, advice)
	}
	return end
}

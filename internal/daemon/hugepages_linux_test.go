package daemon

import (
	"reflect"
	"testing"

	"golang.org/x/sys/unix"
)

// Go reserves addresses above its heap, and maps them later with fresh flags.
func TestHugePageAdviceStopsAtMemoryThatIsOnlyReserved(t *testing.T) {
	const half = 8 << 20
	memory, err := unix.Mmap(-1, 0, 2*half, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = unix.Munmap(memory) }()
	if err := unix.Mprotect(memory[:half], unix.PROT_READ|unix.PROT_WRITE); err != nil {
		t.Fatal(err)
	}
	start := reflect.ValueOf(memory).Pointer()
	if next := adviseHugePages(start + half/2); next != start+half {
		t.Fatalf("the advice ended %d bytes in, and the writable memory ends at %d", next-start, half)
	}
}

package cli

import (
	"os"
	"syscall"
	"testing"
	"time"
)

// If it fails, the signal ends the test's process.
func TestARepeatedSignalDoesNotCutAStopShort(t *testing.T) {
	ctx, _ := untilSignal(time.Hour) // never stopped, as the last signal may still be on its way
	for range 100 {
		if err := syscall.Kill(os.Getpid(), syscall.SIGTERM); err != nil {
			t.Fatal(err)
		}
		<-ctx.Done()
		time.Sleep(time.Millisecond)
	}
}

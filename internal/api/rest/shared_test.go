package rest

import (
	"bytes"
	"io"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestPollersShareAQuarterOfACoreAndGetNoStaleBody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const cost, length = 2 * time.Second, 10 * time.Minute
		shared, start := newSharedBodies(), time.Now()
		var busy time.Duration
		write := func(w io.Writer) error {
			_, err := io.WriteString(w, time.Now().Format(time.RFC3339Nano))
			time.Sleep(cost)
			busy += cost
			return err
		}
		var pollers sync.WaitGroup
		for i := range 100 {
			pollers.Go(func() {
				for time.Since(start) < length {
					time.Sleep(time.Duration(i) * 37 * time.Millisecond)
					asked := time.Now()
					body, _ := shared.get([]string{"json", "xml"}[i%2], write)
					if read, err := time.Parse(time.RFC3339Nano, string(bytes.Join(body, nil))); err != nil || read.Before(asked) || time.Since(asked) > 9*cost {
						t.Errorf("a call at %v got the body of %v after %v (%v)", asked, read, time.Since(asked), err)
					}
				}
			})
		}
		if pollers.Wait(); busy > time.Since(start)/4+cost {
			t.Errorf("bodies took %v of %v", busy, time.Since(start))
		}
	})
}

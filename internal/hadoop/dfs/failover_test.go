package dfs

import (
	"io"
	"testing"
	"testing/synctest"
	"time"
)

func TestFailoverIsAsPatientAsItsSettingsSay(t *testing.T) {
	hadoops := Failover{Max: 15, SleepBase: 500 * time.Millisecond, SleepMax: 15 * time.Second}
	for name, c := range map[string]struct {
		site    site
		tries   int
		nominal time.Duration // of all pauses together
	}{
		"Hadoop's defaults": {site{addresses: []string{"a", "b"}, ha: true, failover: hadoops}, 16, (1 + 2 + 4 + 8 + 10*15) * time.Second},
		"no failovers":      {site{addresses: []string{"a", "b", "c"}, ha: true}, 3, 0},
		"no name service":   {site{addresses: []string{"a"}, failover: hadoops}, 1, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			start, tries := time.Now(), 0
			err := c.site.onActive(t.Context(), func(string) (bool, error) {
				tries++
				return true, io.EOF
			})
			if took := time.Since(start); err == nil || tries != c.tries || took < c.nominal/2 || took > c.nominal*3/2 {
				t.Errorf("%s: %d tries in %s ended with %v", name, tries, took, err)
			}
		})
	}
}

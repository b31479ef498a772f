package manager

import (
	"strings"
	"testing"
	"time"

	"heddle/internal/manager/record"
)

func TestUnreadableRecordsAreRefusedByName(t *testing.T) {
	for _, c := range []struct{ kind, key, value, want string }{
		{record.KindTerm, record.OnlyKey, "\x02{}", "record term/current has format 2, from a newer heddle"},
		{record.KindTerm, record.OnlyKey, "\x01null", "record term/current of the store is damaged"},
		{record.KindLabels, record.OnlyKey, "\x01{\"nodes\":null}", "is missing or empty"},
		{record.KindApp, "application_1_0001", "\x01{\"user\":", "record app/application_1_0001 of the store is damaged"},
		{record.KindApp, "application_1_0001", "\x01{}", "does not hold that application"},
		{record.KindLaunch, "application_1_0001", "", "no format mark"},
		{record.KindPolicy, "000000000002", "\x01" + `{"version":2,"diff":[{"key":"k","old":"x"}]}`, "record policy/000000000002 of the store is damaged"},
	} {
		w := newWorld("root.queues=a", "root.a.capacity=100")
		mustSucceed(t)(w.restart())
		w.write([]record.Record{{Kind: c.kind, Key: c.key, Value: []byte(c.value)}})
		if err := w.restart(); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s/%s = %q: got %v, want %q", c.kind, c.key, c.value, err, c.want)
		}
	}
}

func TestIDsStayApartWhenTheClockGoesBack(t *testing.T) {
	w := newWorld("root.queues=a", "root.a.capacity=100")
	mustSucceed(t)(w.restart())
	before, _ := w.NewApplication()
	w.start.Now = w.start.Now.Add(-time.Hour)
	mustSucceed(t)(w.restart())
	if after, _ := w.NewApplication(); after.Compare(before) <= 0 {
		t.Errorf("%s follows %s", after, before)
	}
}

package proxy

import (
	"testing"
	"time"
)

func TestAPassHoldsForOneApplicationAndOneDay(t *testing.T) {
	passes, now := NewPasses(), time.Unix(1e9, 0)
	pass := passes.Issue("application_1_1", "ann", now)
	if user, ok := passes.Holder("application_1_1", pass, now.Add(23*time.Hour)); user != "ann" || !ok {
		t.Errorf("it stands for %q, %t", user, ok)
	}
	refused := func(_ string, ok bool) bool { return !ok }
	for name, holds := range map[string]bool{
		"another application": refused(passes.Holder("application_1_2", pass, now)),
		"a day later":         refused(passes.Holder("application_1_1", pass, now.Add(25*time.Hour))),
		"another manager":     refused(NewPasses().Holder("application_1_1", pass, now)),
		"another name":        refused(passes.Holder("application_1_1", pass[:len(pass)-3]+"AAA", now)),
		"a stub":              refused(passes.Holder("application_1_1", "AAAA", now)),
	} {
		if !holds {
			t.Errorf("it is taken for %s", name)
		}
	}
}

package yarnid

import "testing"

func TestContainerText(t *testing.T) {
	attempt := App{1700000000000, 1}.Attempt(1)
	for text, id := range map[string]int64{
		"container_1700000000000_0001_01_000002":     2,
		"container_e03_1700000000000_0001_01_000002": 3298534883330,
	} {
		got, err := ParseContainer(text)
		if want := (Container{attempt, id}); got != want || err != nil || got.String() != text {
			t.Errorf("ParseContainer(%q) = %v (id %d), %v", text, got, got.ID, err)
		}
	}
	if got, err := ParseAttempt("appattempt_1700000000000_0001_000001"); got != attempt || err != nil {
		t.Errorf("ParseAttempt = %v, %v", got, err)
	}
}

func TestMalformedIDsAreRefused(t *testing.T) {
	for _, text := range []string{"", "application_1", "application_1_2_3", "application_1_-2", "application_1_4294967296", "job_1_2", "application_1_2/.."} {
		if id, err := ParseApp(text); err == nil {
			t.Errorf("ParseApp(%q) = %v", text, id)
		}
	}
}

package manager

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/resource"
	"heddle/internal/sched"
)

func TestTraceSaysWhenEachContainerWasAskedGrantedAndEnded(t *testing.T) {
	w := newWorld("root.queues=default", "root.default.capacity=100")
	w.start.Now = time.UnixMilli(1000)
	mustSucceed(t)(w.restart())
	w.RegisterNode(&NodeRegistration{Host: "n1", Total: resource.Of(3072, 8)})
	id, _ := w.NewApplication()
	w.Submit(Caller{User: "alice"}, Submission{ID: id, MasterAsks: []Ask{{Location: AnyLocation, Size: resource.Of(1024, 1)}}}, mustSucceed(t))
	w.settle(nil)
	_, err := w.RegisterMaster(Registration{Attempt: id.Attempt(1)})
	mustSucceed(t)(err)
	for i, call := range []Allocate{
		{Asks: []sched.Ask{{Priority: 1, Place: AnyLocation, Count: 2, Size: resource.Of(2048, 1)}}},
		{Release: []yarnid.Container{id.Attempt(1).Container(0, 2)}},
	} {
		w.pass(time.Second, w.turn)
		call.Attempt, call.ResponseID = id.Attempt(1), int32(i)
		_, err = w.Allocate(&call)
		mustSucceed(t)(err)
	}

	got, _ := json.Marshal(w.Trace()().Apps)
	const container = `{"size":{"memory-mb":2048,"vcores":1},"priority":1,"asked":2000,"granted":%d,"ended":%d}`
	want := `[{"name":"N/A","user":"alice","queue":"root.default","master":{"memory-mb":1024,"vcores":1},"submitted":1000,"started":1000,"finished":0,` +
		fmt.Sprintf(`"containers":[`+container+`,`+container+`]}]`, 2000, 3000, 3000, 0)
	if string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

package yarnpb

import (
	"bytes"
	"fmt"
	"testing"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"heddle/internal/hadoop/wire"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/resource"
)

func TestInPlaceIsTheGeneratedCode(t *testing.T) {
	ours, _ := resource.NewTypes(resource.Type{Name: "disk", Unit: "Mi"})
	theirs, _ := resource.NewTypes(resource.Type{Name: resource.GPUName}, resource.Type{Name: "disk", Unit: "Gi"})
	rapid.Check(t, func(t *rapid.T) {
		int32s, int64s := rapid.Int32(), rapid.Int64()
		app := yarnid.App{ClusterTime: int64s.Draw(t, "cluster"), Seq: int32s.Draw(t, "app")}
		id := yarnid.Container{Attempt: app.Attempt(int32s.Draw(t, "attempt")), ID: int64s.Draw(t, "container")}
		node := rapid.StringMatching(`[a-z.:]{0,200}(:[0-9]{1,5})?`).Draw(t, "node")
		size := resource.Of(rapid.SliceOfN(rapid.OneOf(rapid.Int64Range(0, 2), int64s), 4, 4).Draw(t, "size")...)
		priority := int32s.Draw(t, "priority")

		w := wire.NewWriter()
		WriteContainerID(w, 1, id)
		WriteNodeID(w, 2, node)
		WriteResource(w, 4, theirs, size)
		WritePriority(w, 5, priority)
		message := &ContainerProto{Id: NewContainerID(id), NodeId: NewNodeID(node), Resource: NewResource(theirs, size), Priority: NewPriority(priority)}
		encoded, err := proto.Marshal(message)
		if !bytes.Equal(w.Encoded(), encoded) {
			t.Fatalf("wrote %x; want %x", w.Encoded(), encoded)
		}

		r := wire.NewReader(encoded, &err)
		if got := ReadContainerID(r.Find(1).Message()); got != id || err != nil {
			t.Errorf("read %v, %v", got, err)
		}
		if got, want := fmt.Sprint(ReadResource(r.Find(4), ours)), fmt.Sprint(message.Resource.Vector(ours)); got != want {
			t.Errorf("read %s; want %s", got, want)
		}
	})
}

package yarnpb

import (
	"errors"
	"testing"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/resource"
)

func TestResources(t *testing.T) {
	ours, _ := resource.NewTypes(resource.Type{Name: "disk", Unit: "Mi"})
	theirs, _ := resource.NewTypes(resource.Type{Name: resource.GPUName}, resource.Type{Name: "disk", Unit: "Gi"})
	if got, err := NewResource(theirs, resource.Of(512, 2, 0, 3)).Vector(ours); err != nil || got != resource.Of(512, 2, 3072) {
		t.Errorf("another order and unit gave %v, %v", got, err)
	}
	if got, err := NewResource(theirs, resource.Of(512, 2, 1, 3)).Vector(ours); !errors.Is(err, ErrUnknownType) || got != resource.Of(512, 2, 3072) {
		t.Errorf("an unknown type gave %v, %v", got, err)
	}
	for _, bad := range []resource.Vector{resource.Of(-1, 1), resource.Of(1<<62, 1), resource.Of(1, -1), resource.Of(1, 1, 0, -1)} {
		if got, err := NewResource(theirs, bad).Vector(ours); err == nil {
			t.Errorf("%v was read as %v", bad, got)
		}
	}
}

func TestIdentifiers(t *testing.T) {
	id := yarnid.App{ClusterTime: 1700000000000, Seq: 1}.Attempt(1).Container(3, 2)
	if x := NewContainerID(id); x.Container() != id || x.GetId() != 3298534883330 {
		t.Errorf("%s became %v", id, x)
	}
	for text, want := range map[string]string{"a.example:8041": "a.example:8041", "::1:80": "::1:80", "a.example": "a.example:0"} {
		if got := NewNodeID(text).Node(); got != want {
			t.Errorf("%s became %s; want %s", text, got, want)
		}
	}
}

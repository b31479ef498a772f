package yarnpb

import (
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"heddle/internal/hadoop/wire"
)

// Fields of a heartbeat that Hadoop does not have, and so skips. Both are milliseconds.
const (
	// PatienceField, in a request, is how long the manager may hold the answer. Even
	// at 0, it says that the node wants held answers in place of a longer interval.
	PatienceField = 1000
	// HoldField, in a response, is how long the manager would like to hold the next one.
	HoldField = 1000
)

// SetPatience sets PatienceField.
func (r *NodeHeartbeatRequestProto) SetPatience(d time.Duration) {
	r.ProtoReflect().SetUnknown(protowire.AppendVarint(protowire.AppendTag(nil, PatienceField, protowire.VarintType), uint64(d.Milliseconds())))
}

// Hold returns HoldField, or 0.
func (r *NodeHeartbeatResponseProto) Hold() time.Duration {
	var malformed error // decoding the response has ruled that out
	return time.Duration(wire.NewReader(r.ProtoReflect().GetUnknown(), &malformed).Find(HoldField).Int()) * time.Millisecond
}

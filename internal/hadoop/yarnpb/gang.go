package yarnpb

import "google.golang.org/protobuf/encoding/protowire"

// NewGangField is a field of AllocateRequestProto that Hadoop does not have,
// and so skips. With it a master asks for another gang within its attempt.
const NewGangField = 1000

// SetNewGang sets NewGangField.
func (r *AllocateRequestProto) SetNewGang() {
	r.ProtoReflect().SetUnknown(protowire.AppendVarint(protowire.AppendTag(nil, NewGangField, protowire.VarintType), 1))
}

package yarnpb

import (
	"math"

	"google.golang.org/protobuf/proto"

	"heddle/internal/hadoop/wire"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/resource"
)

// These are the twins, for package wire, of the conversions in ids.go and resources.go.

// WriteAttemptID writes what NewAttemptID returns.
func WriteAttemptID(w *wire.Writer, field wire.Number, id yarnid.Attempt) {
	attempt := w.Begin(field)
	app := w.Begin(1)
	w.Int(1, int64(id.App.Seq))
	w.Int(2, id.App.ClusterTime)
	w.End(app)
	w.Int(2, int64(id.Seq))
	w.End(attempt)
}

// WriteContainerID writes what NewContainerID returns.
func WriteContainerID(w *wire.Writer, field wire.Number, id yarnid.Container) {
	container := w.Begin(field)
	WriteAttemptID(w, 2, id.Attempt)
	w.Int(3, id.ID)
	w.End(container)
}

// ReadContainerID reads a ContainerIdProto.
func ReadContainerID(r wire.Reader) (id yarnid.Container) {
	for r.Next() {
		switch r.Number {
		case 2:
			id.Attempt = readAttemptID(r.Message())
		case 3:
			id.ID = r.Int()
		}
	}
	return id
}

func readAttemptID(r wire.Reader) (id yarnid.Attempt) {
	for r.Next() {
		switch r.Number {
		case 1:
			id.App = ReadAppID(r.Message())
		case 2:
			id.Seq = r.Int32()
		}
	}
	return id
}

// ReadAppID reads an ApplicationIdProto.
func ReadAppID(r wire.Reader) (id yarnid.App) {
	for r.Next() {
		switch r.Number {
		case 1:
			id.Seq = r.Int32()
		case 2:
			id.ClusterTime = r.Int()
		}
	}
	return id
}

// WriteNodeID writes what NewNodeID returns.
func WriteNodeID(w *wire.Writer, field wire.Number, id string) {
	host, port, _ := cutNodeID(id)
	node := w.Begin(field)
	w.Text(1, host)
	w.Int(2, int64(port))
	w.End(node)
}

// WritePriority writes what NewPriority returns.
func WritePriority(w *wire.Writer, field wire.Number, priority int32) {
	message := w.Begin(field)
	w.Int(1, int64(priority))
	w.End(message)
}

// WriteResource writes what NewResource returns.
func WriteResource(w *wire.Writer, field wire.Number, types resource.Types, v resource.Vector) {
	v[resource.VCores] = max(min(v[resource.VCores], math.MaxInt32), math.MinInt32)
	message := w.Begin(field)
	w.Int(1, v[resource.Memory])
	w.Int(2, v[resource.VCores])
	for i := range types {
		entry := w.Begin(3)
		w.Text(1, types[i].Name)
		w.Int(2, v[i])
		w.Text(3, string(types[i].Unit))
		w.Int(4, int64(ResourceTypesProto_COUNTABLE))
		w.End(entry)
	}
	w.End(message)
}

// ReadResource is ResourceProto.Vector, for the field that the reader is at.
func ReadResource(field wire.Reader, types resource.Types) (resource.Vector, error) {
	var memory int64
	var vcores int32
	for r := field.Message(); r.Next(); {
		switch r.Number {
		case 1:
			memory = r.Int()
		case 2:
			vcores = r.Int32()
		case 3:
			key := string(r.Message().Find(1).Bytes())
			if key != types[resource.Memory].Name && key != types[resource.VCores].Name && r.Message().Find(2).Int() != 0 {
				return decodeResource(field.Bytes(), types)
			}
		}
	}
	return basicVector(types, memory, vcores)
}

func decodeResource(encoded []byte, types resource.Types) (resource.Vector, error) {
	var message ResourceProto
	if err := proto.Unmarshal(encoded, &message); err != nil {
		return resource.Vector{}, err
	}
	return message.Vector(types)
}

package fake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"google.golang.org/protobuf/proto"

	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/wire"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/resource"
)

// Allocate is Beat, and returns the manager's answer.
func (m *Master) Allocate() (*yarnpb.AllocateResponseProto, error) {
	resp := &yarnpb.AllocateResponseProto{}
	if err := m.beat(func(answer []byte) error { return proto.Unmarshal(answer, resp) }); err != nil {
		return nil, err
	}
	if m.Command != "" {
		return resp, m.startOnAgents(resp)
	}
	return resp, nil
}

// Beat sends the changed asks and the releases, and starts what is granted on fake
// nodes. It registers first if need be, also after the manager has restarted.
// Like a node's, its messages are coded in place.
func (m *Master) Beat() error { return m.beat(func([]byte) error { return nil }) }

func (m *Master) beat(also func(answer []byte) error) error {
	if !m.registered {
		if err := m.register(); err != nil {
			return err
		}
	}
	request, answer := wire.NewWriter(), wire.NewWriter()
	defer request.Free()
	defer answer.Free()
	m.writeRequest(request)
	err := m.launched.Load().client.CallInPlace(context.Background(), "allocate", request.Encoded(), func(encoded []byte) error {
		answer.Fields(encoded)
		return nil
	})
	if errors.Is(err, ipc.MasterNotRegistered) {
		m.registered = false
		return m.beat(also)
	}
	if err != nil {
		return fmt.Errorf("%v: allocate: %w", m.ID, err)
	}
	m.releases = m.releases[:0]
	clear(m.changed)
	return cmp.Or(m.takeAnswer(answer.Encoded()), also(answer.Encoded()))
}

// writeRequest writes an AllocateRequestProto.
func (m *Master) writeRequest(w *wire.Writer) {
	for priority := range m.changed {
		a := m.asks[priority]
		m.writeRow(w, a, "*", a.Count)
		for place, count := range a.Places {
			m.writeRow(w, a, place, min(count, a.Count))
		}
	}
	for _, id := range m.releases {
		yarnpb.WriteContainerID(w, 2, id)
	}
	w.Int(4, int64(m.responseID))
	w.Float(5, 0.5)
}

// writeRow adds a ResourceRequestProto. Only the row for "*" may name a partition.
func (m *Master) writeRow(w *wire.Writer, a *Ask, place string, count int) {
	row := w.Begin(1)
	yarnpb.WritePriority(w, 1, a.Priority)
	w.Text(2, place)
	yarnpb.WriteResource(w, 3, m.cluster.Types, a.Size)
	w.Int(4, int64(count))
	if a.Partition != "" && place == "*" {
		w.Text(6, a.Partition)
	}
	w.Int(8, 0) // the request's id
	w.End(row)
}

// takeAnswer reads an AllocateResponseProto twice, since exits make room for grants.
func (m *Master) takeAnswer(answer []byte) (err error) {
	for r := wire.NewReader(answer, &err); r.Next(); {
		switch r.Number {
		case 2: // response_id
			m.responseID = r.Int32()
		case 4: // completed_container_statuses
			id := yarnpb.ReadContainerID(r.Message().Find(1).Message())
			delete(m.released, id)
			m.drop(id)
		}
	}
	for r := wire.NewReader(answer, &err); err == nil && r.Next(); {
		if r.Number == 3 { // allocated_containers
			if refusal := m.accept(readGrant(r.Message())); refusal != nil {
				return refusal
			}
		}
	}
	return err
}

// grant is what a master checks of a ContainerProto.
type grant struct {
	id             yarnid.Container
	host           []byte
	port, priority int32
	size           wire.Reader
	password       []byte
}

func readGrant(r wire.Reader) (g grant) {
	g.size = r.Find(4)
	for r.Next() {
		switch r.Number {
		case 1:
			g.id = yarnpb.ReadContainerID(r.Message())
		case 2:
			g.host, g.port = r.Message().Find(1).Bytes(), r.Message().Find(2).Int32()
		case 5:
			g.priority = r.Message().Find(1).Int32()
		case 6:
			g.password = r.Message().Find(2).Bytes()
		}
	}
	return g
}

func (m *Master) accept(g grant) error {
	f, node := m.cluster, string(g.host)+":"+strconv.Itoa(int(g.port))
	size, err := yarnpb.ReadResource(g.size, f.Types)
	f.mu.RLock()
	c := &Container{ID: g.id, Node: f.byID[node], Size: size, Priority: g.priority}
	f.mu.RUnlock()
	ask := m.asks[c.Priority]
	place, repeated := slices.BinarySearch(m.issued, c.ID.ID)
	switch {
	case err != nil:
		return err
	case repeated:
		return fmt.Errorf("%v was granted twice", c.ID)
	case c.Node == nil && m.Command == "":
		return fmt.Errorf("%v is on %s, which is no fake node", c.ID, node)
	case len(g.password) == 0:
		return fmt.Errorf("%v has no token", c.ID)
	case ask == nil || size[resource.Memory] < ask.Size[resource.Memory]:
		return fmt.Errorf("%v, of %s at priority %d, was not asked for", c.ID, f.Types.Format(size), c.Priority)
	}
	ask.Count = max(0, ask.Count-1)
	m.issued = slices.Insert(m.issued, place, c.ID.ID)
	if m.Granted++; c.Node == nil {
		return nil
	}
	at, _ := m.find(c.ID)
	m.held = slices.Insert(m.held, at, c)
	return c.Node.start(c)
}

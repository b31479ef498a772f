package manager

import (
	"heddle/internal/manager/event"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
)

// resize shrinks a container at once, or lets it wait for a larger size.
func (m *Manager) resize(t *attempt, r Resize, answer *Allocation) {
	c := t.app.containers[r.ID]
	refused := func(reason string, version int32) {
		answer.ResizeErrors = append(answer.ResizeErrors, ResizeError{r, reason, version})
	}
	switch {
	case c == nil || c.state == view.ContainerAllocated || t.State != view.AttemptRunning:
		refused("INVALID_CONTAINER_ID", -1)
		return
	case c.version != r.Version:
		refused("INCORRECT_CONTAINER_VERSION_ERROR", c.version)
		return
	case c.Growing():
		refused("UPDATE_OUTSTANDING_ERROR", c.version)
		return
	}
	before := c.Size
	done, err := m.sched.Resize(c.Container, r.Size)
	switch {
	case err != nil:
		refused("RESOURCE_OUTSIDE_ALLOWED_RANGE", c.version)
	case done:
		m.resized(c, before)
		answer.Decreased = append(answer.Decreased, c.grant())
		c.node.orders.Resize = append(c.node.orders.Resize, c.grant())
		m.prompt(c.node)
	default:
		if t.growing == nil {
			t.growing = map[*container]resource.Vector{}
		}
		t.growing[c] = before
	}
}

func (m *Manager) grown(c *container) {
	t := c.app.attempt
	m.resized(c, t.growing[c])
	delete(t.growing, c)
	t.increased = append(t.increased, c)
	// Otherwise the master takes the token to the node, which refuses a second copy.
	if m.settings.PushIncreases {
		c.node.orders.Resize = append(c.node.orders.Resize, c.grant())
		m.prompt(c.node)
	}
}

func (m *Manager) resized(c *container, before resource.Vector) {
	c.version++
	c.app.free(m.now, &before)
	c.app.hold(m.now, &c.Size)
	m.rebook(c, &before)
	m.containerEvent(event.ContainerChanged, c, ContainerExit{})
}

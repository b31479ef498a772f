package gpu

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
)

// Pool records which container holds which device. It is safe for concurrent use.
type Pool struct {
	mu       sync.Mutex
	devices  []Device
	holders  map[int]string // by minor number
	released chan struct{}  // closed and replaced at each release
}

// NewPool returns a pool of free devices.
func NewPool(devices []Device) *Pool {
	return &Pool{devices: devices, holders: map[int]string{}, released: make(chan struct{})}
}

// Devices returns all the pool's devices.
func (p *Pool) Devices() []Device { return p.devices }

// Holders returns the holder of each device that is lent, by minor number.
func (p *Pool) Holders() map[int]string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.holders)
}

// Acquire lends count devices to holder. It waits for them until ctx ends,
// because the manager grants a device anew as soon as it has told the last
// holder to stop.
func (p *Pool) Acquire(ctx context.Context, holder string, count int) ([]Device, error) {
	if count > len(p.devices) {
		return nil, fmt.Errorf("the container needs %d GPUs, and this node has %d", count, len(p.devices))
	}
	for {
		devices, released := p.tryAcquire(holder, count)
		if released == nil {
			return devices, nil
		}
		select {
		case <-released:
		case <-ctx.Done():
			holders := slices.Compact(slices.Sorted(maps.Values(p.Holders())))
			return nil, fmt.Errorf("the container needs %d GPUs, and this node's are still held by %v", count, holders)
		}
	}
}

// tryAcquire returns the devices or, if too few are free, a channel to wait on.
func (p *Pool) tryAcquire(holder string, count int) ([]Device, <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var free []Device
	for _, device := range p.devices {
		if _, held := p.holders[device.Minor]; !held && len(free) < count {
			free = append(free, device)
		}
	}
	if len(free) < count {
		return nil, p.released
	}
	for _, device := range free {
		p.holders[device.Minor] = holder
	}
	return free, nil
}

// Restore records devices that an earlier agent lent.
func (p *Pool) Restore(holder string, devices []Device) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, device := range devices {
		p.holders[device.Minor] = holder
	}
}

// Release takes back whatever holder has.
func (p *Pool) Release(holder string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.holders, func(_ int, h string) bool { return h == holder })
	close(p.released)
	p.released = make(chan struct{})
}

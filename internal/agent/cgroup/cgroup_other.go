//go:build !linux

package cgroup

import "errors"

// Open reports every controller as unusable.
func Open(Config) (Group, map[string]error) {
	err := errors.New("only Linux has cgroups")
	return Group{}, map[string]error{Memory: err, CPU: err, Devices: err}
}

// Of returns no cgroup.
func Of(int, string) Group { return Group{} }

// Child returns no cgroup.
func (Group) Child(string) Group { return Group{} }

// Children returns nothing.
func (Group) Children() []string { return nil }

// Folders returns nothing.
func (Group) Folders() []string { return nil }

// Create does nothing.
func (Group) Create(Limits, []Device) error { return nil }

// Set does nothing.
func (Group) Set(Limits) error { return nil }

// Usage returns zeros.
func (Group) Usage() Usage { return Usage{} }

// OOMKill returns NotKilled.
func (Group) OOMKill() OOMKill { return NotKilled }

// Destroy does nothing.
func (Group) Destroy() error { return nil }

// RemoveIfEmpty does nothing.
func (Group) RemoveIfEmpty() {}

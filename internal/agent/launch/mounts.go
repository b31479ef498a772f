package launch

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

type mount struct {
	source, destination string
	writable            bool
}

// mounts returns the engine's arguments for the container's own folders, its
// resources, the operator's mounts and those that the application asks for.
func (e Engine) mounts(c *Container) ([]string, error) {
	var all []mount
	for _, dir := range append(slices.Clone(c.AppDirs), c.LogDir) {
		all = append(all, mount{dir, dir, true})
	}
	// The folder around each resource is mounted, as the user could swap the
	// resource itself for a link.
	for _, path := range slices.Compact(slices.Sorted(maps.Values(c.Links))) {
		all = append(all, mount{filepath.Dir(path), filepath.Dir(path), false})
	}
	for _, text := range e.DefaultMounts {
		m, err := parseMount(text)
		if err != nil {
			return nil, err
		}
		all = append(all, m)
	}
	for text := range strings.FieldsFuncSeq(c.Env[mountsVariable], func(r rune) bool { return r == ',' }) {
		m, err := e.allowedMount(strings.TrimSpace(text))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", mountsVariable, err)
		}
		all = append(all, m)
	}
	args := make([]string, len(all))
	for i, m := range all {
		if strings.ContainsAny(m.source+m.destination, ":,") {
			return nil, fmt.Errorf("cannot mount %s: the path holds a colon or a comma", m.source)
		}
		args[i] = "--volume=" + m.source + ":" + m.destination + map[bool]string{true: ":rw", false: ":ro"}[m.writable]
	}
	return args, nil
}

func parseMount(text string) (mount, error) {
	parts := strings.Split(text, ":")
	if len(parts) == 2 {
		parts = append(parts, "rw")
	}
	if len(parts) != 3 || !filepath.IsAbs(parts[0]) || !filepath.IsAbs(parts[1]) || parts[2] != "ro" && parts[2] != "rw" {
		return mount{}, fmt.Errorf("the mount %q is not /SOURCE:/DESTINATION:ro or :rw", text)
	}
	return mount{parts[0], parts[1], parts[2] == "rw"}, nil
}

func (e Engine) allowedMount(text string) (mount, error) {
	m, err := parseMount(text)
	if err != nil {
		return m, err
	}
	if m.source, err = filepath.EvalSymlinks(m.source); err != nil {
		return m, err
	}
	switch {
	case within(m.source, e.ReadWriteMounts), !m.writable && within(m.source, e.ReadOnlyMounts):
		return m, nil
	case m.writable:
		return m, fmt.Errorf("%s is not under heddle.agent.docker.allowed-rw-mounts", m.source)
	}
	return m, fmt.Errorf("%s is not under heddle.agent.docker.allowed-ro-mounts", m.source)
}

func within(path string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool {
		folder, err := filepath.EvalSymlinks(folder)
		if err != nil {
			return false
		}
		rest, err := filepath.Rel(folder, path)
		return err == nil && filepath.IsLocal(rest)
	})
}

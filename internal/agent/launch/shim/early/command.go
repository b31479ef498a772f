package early

import (
	"strconv"
	"syscall"
)

// Command is what a shim runs.
type Command struct {
	Args    []string
	Env     []string
	Dir     string
	User    *syscall.Credential // nil for the agent's own user
	Cgroups Cgroups
}

// Cgroups names the folders of the cgroup that a command starts in. The shim
// stays outside, where the container's limits cannot kill it.
type Cgroups struct {
	V1 []string
	V2 string
}

// A command reaches its shim in the environment, as numbered variables. Each
// value is a letter that names a field, and then the field's text.
const fieldPrefix = "HEDDLE_SHIM_"

// Encode returns the environment of a shim that runs c and keeps its files in folder.
func (c Command) Encode(folder string) (environment []string) {
	add := func(field string, values ...string) {
		for _, value := range values {
			environment = append(environment, fieldPrefix+strconv.Itoa(len(environment))+"="+field+value)
		}
	}
	add("f", folder)
	add("a", c.Args...)
	add("e", c.Env...)
	add("d", c.Dir)
	add("1", c.Cgroups.V1...)
	add("2", c.Cgroups.V2)
	if c.User != nil {
		for _, id := range append([]uint32{c.User.Uid, c.User.Gid}, c.User.Groups...) {
			add("u", strconv.FormatUint(uint64(id), 10))
		}
	}
	return environment
}

func decode(environment []string) (folder string, c Command) {
	var ids []uint32
	for i, variable := range environment {
		name := fieldPrefix + strconv.Itoa(i) + "="
		if len(variable) <= len(name) || variable[:len(name)] != name {
			break
		}
		switch value := variable[len(name)+1:]; variable[len(name)] {
		case 'f':
			folder = value
		case 'a':
			c.Args = append(c.Args, value)
		case 'e':
			c.Env = append(c.Env, value)
		case 'd':
			c.Dir = value
		case '1':
			c.Cgroups.V1 = append(c.Cgroups.V1, value)
		case '2':
			c.Cgroups.V2 = value
		case 'u':
			id, _ := strconv.ParseUint(value, 10, 32)
			ids = append(ids, uint32(id))
		}
	}
	if len(ids) > 0 {
		c.User = &syscall.Credential{Uid: ids[0], Gid: ids[1], Groups: ids[2:]}
	}
	return folder, c
}

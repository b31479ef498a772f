//go:build interop

package web

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// keyFields tell the members of a list apart, since their order is not promised.
var keyFields = []string{
	".partitionName", ".queuePath", ".username", ".id", ".containerId", ".name", ".key", ".key.name",
	".resourceName", ".accessType", ".operation", ".state",
}

// flatten adds each scalar of a JSON text under a path such as a.b[name].c.
func flatten(into map[string]string, prefix, text string) error {
	d := json.NewDecoder(strings.NewReader(text))
	d.UseNumber()
	values, err := readValue(d)
	for path, value := range values {
		into[prefix+strings.TrimPrefix(path, ".")] = value
	}
	return err
}

// readValue reads by token, since Hadoop repeats the key "entry".
func readValue(d *json.Decoder) (map[string]string, error) {
	token, err := d.Token()
	if err != nil {
		return nil, err
	}
	if text, ok := token.(string); ok {
		return map[string]string{"": strconv.Quote(text)}, nil
	}
	if _, nested := token.(json.Delim); !nested {
		return map[string]string{"": fmt.Sprint(token)}, nil
	}
	values := map[string]string{}
	for i := 0; d.More(); i++ {
		step := ""
		if token == json.Delim('{') {
			key, _ := d.Token() // An error recurs in readValue.
			step = fmt.Sprint(".", key)
		}
		child, err := readValue(d)
		if err != nil {
			return nil, err
		}
		if step == "" || step == ".entry" {
			step += nameOf(child, i)
		}
		for path, value := range child {
			values[step+path] = value
		}
	}
	if len(values) == 0 {
		values[""] = "empty " + fmt.Sprint(token)
	}
	_, err = d.Token()
	return values, err
}

func nameOf(member map[string]string, position int) string {
	for _, field := range keyFields {
		if name, ok := member[field]; ok {
			return "[" + strings.Trim(name, `"`) + "]"
		}
	}
	return fmt.Sprintf("[%d]", position)
}

// Package hosts reads what an operator says about machines: which may join the
// cluster, and which rack each is in.
package hosts

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"heddle/internal/hadoop/conf"
	"heddle/internal/manager/settings"
)

const maxFileBytes = 64 << 20

// ReadLists reads Hadoop's include and exclude files; an empty path is no file.
// A file holds names or addresses between blanks, with comments after a '#'. If
// its name ends in .xml, it has Hadoop's <hosts><host><name> form, in which an
// excluded host can have a <timeout> of its own, in seconds.
func ReadLists(includePath, excludePath string) (settings.HostList, error) {
	included, err := readList(includePath)
	if err != nil {
		return settings.HostList{}, fmt.Errorf("yarn.resourcemanager.nodes.include-path: %w", err)
	}
	excluded, err := readList(excludePath)
	if err != nil {
		return settings.HostList{}, fmt.Errorf("yarn.resourcemanager.nodes.exclude-path: %w", err)
	}
	list := settings.HostList{Include: map[string]bool{}, Exclude: excluded}
	for host := range included {
		list.Include[host] = true
	}
	return list, nil
}

func readList(path string) (map[string]*time.Duration, error) {
	if path == "" {
		return nil, nil
	}
	data, err := readFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; copy the ResourceManager's file there, or unset this key", err)
	} else if err != nil {
		return nil, err
	}
	if strings.HasSuffix(strings.ToLower(path), ".xml") {
		return parseXMLList(path, data)
	}
	lines, err := splitLines(path, data)
	hosts := map[string]*time.Duration{}
	for i, words := range lines {
		for _, word := range words {
			if strings.ContainsAny(word, ",<") {
				return nil, fmt.Errorf("%s:%d: %.100q is not a host; put blanks between hosts, and give an XML list a name that ends in .xml", path, i+1, word)
			}
			hosts[strings.ToLower(word)] = nil
		}
	}
	return hosts, err
}

func parseXMLList(path string, data []byte) (map[string]*time.Duration, error) {
	var file struct {
		XMLName xml.Name `xml:"hosts"`
		Hosts   []struct {
			Name    string `xml:"name"`
			Timeout string `xml:"timeout"`
		} `xml:"host"`
	}
	if err := conf.NewDecoder(data).Decode(&file); errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s is empty; write <hosts/> for a list with no host", path)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	hosts := map[string]*time.Duration{}
	for _, host := range file.Hosts {
		var timeout *time.Duration
		if text := strings.TrimSpace(host.Timeout); text != "" {
			seconds, err := strconv.ParseInt(text, 10, 32)
			if err != nil {
				return nil, fmt.Errorf("%s: the timeout of %s is %.100q; write a whole number of seconds", path, host.Name, text)
			}
			timeout = new(time.Duration(seconds) * time.Second)
		}
		for _, name := range conf.SplitList(host.Name) {
			hosts[strings.ToLower(name)] = timeout
		}
	}
	return hosts, nil
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, maxFileBytes>>20)
	}
	return data, err
}

// splitLines returns the words of each line, without comments.
func splitLines(path string, data []byte) ([][]string, error) {
	text := strings.TrimPrefix(string(data), "\ufeff")
	if strings.ContainsRune(text, 0) {
		return nil, fmt.Errorf("%s is not UTF-8 text; save it as such", path)
	}
	var lines [][]string
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)) {
		line, _, _ = strings.Cut(line, "#")
		lines = append(lines, strings.Fields(line))
	}
	return lines, nil
}

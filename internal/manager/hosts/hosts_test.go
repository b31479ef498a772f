package hosts

import (
	"bytes"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func write(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestListsAsPeopleSaveThem(t *testing.T) {
	for name, text := range map[string]string{
		"plain":     "n1\nn2\n10.0.0.3\n",
		"windows":   "\ufeffN1 \r\n\tn2\r\n\r\n10.0.0.3",
		"mac":       "n1 # one\rn2\r10.0.0.3",
		"commented": "# retired\nn1 n2 #n4\n10.0.0.3",
		"hosts.xml": "\ufeff<?xml version=\"1.0\"?>\r\n<hosts><host><name> N1, n2 </name></host><host><name>10.0.0.3</name></host></hosts>",
	} {
		path := write(t, name, text)
		list, err := ReadLists(path, path)
		if got := slices.Sorted(maps.Keys(list.Exclude)); err != nil || !slices.Equal(got, []string{"10.0.0.3", "n1", "n2"}) || !list.Include["n1"] {
			t.Errorf("%s: got %v, %v", name, list, err)
		}
	}
}

func TestHostsCanHaveTheirOwnTimeout(t *testing.T) {
	list, err := ReadLists("", write(t, "a.xml", "<hosts><host><name>n1</name><timeout>90</timeout></host><host><name>n2</name></host></hosts>"))
	if err != nil || *list.Exclude["n1"] != 90*time.Second || list.Exclude["n2"] != nil || len(list.Include) != 0 {
		t.Errorf("got %v, %v", list, err)
	}
}

func TestFaultyListsAreRefused(t *testing.T) {
	for want, path := range map[string]string{
		"no such file":              filepath.Join(t.TempDir(), "missing"),
		"is not UTF-8":              write(t, "wide", "\xff\xfen\x001\x00"),
		`:2: "n1,n2" is not a host`: write(t, "commas", "n0\nn1,n2"),
		"whole number of seconds":   write(t, "a.xml", "<hosts><host><name>n1</name><timeout>1h</timeout></host></hosts>"),
		"is empty":                  write(t, "d.xml", ""),
		"syntax error":              write(t, "b.xml", "<hosts><host>"),
		"<hosts>":                   write(t, "c.xml", "<configuration/>"),
	} {
		if _, err := ReadLists("", path); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "exclude-path") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRacks(t *testing.T) {
	for _, c := range []struct {
		topology      Topology
		rack, warning string
	}{
		{Topology{}, "/default-rack", ""},
		{Topology{Script: write(t, "racks.sh", "#!/bin/sh\necho /of-$1")}, "/of-127.0.0.1", ""},
		{Topology{Script: write(t, "racks.sh", "#!/bin/sh\nexit 3")}, "/default-rack", "exit status 3"},
		{Topology{Script: write(t, "racks.sh", "#!/bin/sh\necho a b")}, "/default-rack", "should print one rack"},
		{Topology{Table: write(t, "racks", "\ufeff# racks\r\n127.0.0.1\track7\r\n")}, "/rack7", ""},
		{Topology{Table: write(t, "racks", "n2 /r2")}, "/default-rack", "no line for it"},
		{Topology{Table: write(t, "racks", "127.0.0.1,/r1")}, "/default-rack", "racks:1: a line holds"},
	} {
		var log bytes.Buffer
		rack := c.topology.Resolver(slog.New(slog.NewTextHandler(&log, nil)))("127.0.0.1")
		if rack != c.rack || !strings.Contains(log.String(), c.warning) || c.warning == "" && log.Len() > 0 {
			t.Errorf("%+v gave %s and %q; want %s and %q", c.topology, rack, &log, c.rack, c.warning)
		}
	}
}

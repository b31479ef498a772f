//go:build interop

package formats

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/hadoop/tfile"
)

func TestAggregatedLogsInBothDirections(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	header := tfile.Header{Owner: "ann", ViewACL: "bob ops", ModifyACL: "*"}
	logs := []tfile.Log{{Container: "c1", Name: "😀.log", Size: 3 << 20}, {Container: "c2", Name: "empty"}, {Container: "c2", Name: "last", Size: 5}}
	content := bytes.Repeat([]byte("0123456789"), 1<<20)
	codecs := []string{"none", "gz"}
	for _, codec := range codecs {
		var file bytes.Buffer
		w, err := tfile.NewWriter(&file, header, codec == "gz")
		for _, log := range logs {
			err = errors.Join(err, w.Add(log, bytes.NewReader(content)))
		}
		if err := errors.Join(err, w.Close(), os.WriteFile(filepath.Join(c.Dir, codec), file.Bytes(), 0o644)); err != nil {
			t.Fatal(err)
		}
	}

	want := strings.Repeat("ann {VIEW_APP=bob ops, MODIFY_APP=*}\nc1 128512 3145728\nc2 101 0\n", len(codecs))
	if got := c.Program("testdata/CopyLogs.java", codecs...).OK(); got != want {
		t.Errorf("Hadoop read\n%s\nwant\n%s", got, want)
	}

	for _, codec := range codecs {
		file, _ := os.ReadFile(filepath.Join(c.Dir, codec+".copy"))
		r, err := tfile.NewReader(bytes.NewReader(file))
		if err != nil {
			t.Fatal(err)
		}
		for _, want := range logs {
			got, err := r.Next()
			text, readErr := io.ReadAll(r)
			if err := errors.Join(err, readErr); err != nil || got != want || !bytes.Equal(text, content[:want.Size]) {
				t.Errorf("%s: Hadoop's copy of %v is %v with %d bytes: %v", codec, want, got, len(text), err)
			}
		}
		if _, err := r.Next(); !errors.Is(err, io.EOF) || r.Header != header {
			t.Errorf("%s: Hadoop's copy has the header %v, and ends with %v", codec, r.Header, err)
		}
	}
}

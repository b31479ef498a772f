package early

import (
	"go/build"
	"reflect"
	"slices"
	"syscall"
	"testing"
)

func TestACommandReachesTheShimUnchanged(t *testing.T) {
	want := Command{
		Args: []string{"/bin/bash", "", "two\nlines", "HEDDLE_SHIM_9=u0"}, Env: []string{"A=b=c"}, Dir: "/work",
		User: &syscall.Credential{Uid: 4294967294, Gid: 7, Groups: []uint32{7, 8}}, Cgroups: Cgroups{V1: []string{"/a", "/b"}},
	}
	if folder, got := decode(append(want.Encode("/state"), "GOMAXPROCS=1")); folder != "/state" || !reflect.DeepEqual(got, want) {
		t.Errorf("the shim got %s and %+v", folder, got)
	}
}

func TestNothingIsImportedThatWouldMakeTheShimStartLate(t *testing.T) {
	found, err := build.ImportDir(".", 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range found.Imports {
		if !slices.Contains([]string{"runtime", "strconv", "syscall", "unsafe"}, name) {
			t.Errorf("the package imports %s", name)
		}
	}
}

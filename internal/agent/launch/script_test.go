package launch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestAddOpensFollowsTheContainersOwnJava(t *testing.T) {
	for version, want := range map[string]bool{"1.8.0_472": false, "11.0.2": false, "17.0.9": true, "21": true} {
		c := &Container{WorkDir: t.TempDir(), Commands: []string{"java <ADD_OPENS>"}, Env: map[string]string{"JAVA_HOME": "{{PWD}}/."}, Inherited: []Variable{{"JAVA_HOME", "/other"}}}
		if err := os.WriteFile(filepath.Join(c.WorkDir, "release"), []byte("IMPLEMENTOR=\"x\"\nJAVA_VERSION=\""+version+"\"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		if script := c.Script(); strings.Contains(script, "--add-opens") != want || strings.Contains(script, "ADD_OPENS") || strings.Contains(script, "/other") {
			t.Errorf("for Java %s:\n%s", version, script)
		}
	}
}

func TestVariablesFollowThoseTheyReferTo(t *testing.T) {
	got := dependencyOrder(map[string]string{"A": "${C:-x}:$A", "B": "$UNSET", "C": "$D/${#B}", "D": "", "X": "$Y", "Y": "$X"})
	if want := []string{"D", "B", "C", "A", "Y", "X"}; !slices.Equal(got, want) {
		t.Errorf("the order is %v, want %v", got, want)
	}
}

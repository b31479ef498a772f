// Package stores checks that what each release stored still opens whole.
//
// A folder of testdata holds a store as a release's own binary wrote it, and what
// that binary answered when it opened the store again. A fixture is never
// rewritten. To add one:
//
//	go test -tags interop,fixtures ./e2e/stores -run TestWriteFixtures -release NAME -binary PATH
package stores

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager/record"
	"heddle/internal/manager/store"
	"heddle/internal/resource"
)

// expectations are what a release knew of its store.
type expectations struct {
	// Answers are by path.
	Answers map[string]any
	// MasterToken is that of an application that was running.
	MasterToken, DelegationToken string
}

// newSite returns the configuration of every fixture. Nothing in it expires for a century.
func newSite(t *testing.T) *harness.Cluster {
	c := harness.New(t)
	c.SetIn(harness.ResourceTypes, "yarn.resource-types", resource.GPUName)
	c.SetPolicy("resource-calculator", "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator",
		"maximum-am-resource-percent", "0.5", "root.queues", "default,users", "root.default.capacity", "1w", "root.users.capacity", "1w",
		"root.accessible-node-labels.gpu.capacity", "100", "root.default.accessible-node-labels.gpu.capacity", "1w",
		"root.users.auto-queue-creation-v2.enabled", "true")
	for _, key := range []string{"delegation.token.renew-interval", "delegation.token.max-lifetime", "am-rm-tokens.master-key-rolling-interval-secs"} {
		c.Set("yarn.resourcemanager."+key, "36500d")
	}
	c.Set("heddle.store.path", filepath.Join(c.Dir, "state.db"))
	return c
}

func TestBoltStoresOpenWhole(t *testing.T) {
	forEachFixture(t, "bolt.db", func(t *testing.T, stored []byte, want expectations) {
		c := newSite(t)
		must(t, os.WriteFile(c.Get("heddle.store.path"), stored, 0o600))
		checkOpensWhole(t, c, want)
	})
}

func forEachFixture(t *testing.T, name string, check func(*testing.T, []byte, expectations)) {
	paths, _ := filepath.Glob("testdata/*/" + name)
	if len(paths) == 0 {
		t.Fatal("there are no fixtures")
	}
	for _, path := range paths {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			stored, err := os.ReadFile(path)
			must(t, err)
			text, err := os.ReadFile(path + ".expected")
			must(t, err)
			var want expectations
			must(t, json.Unmarshal(text, &want))
			check(t, stored, want)
		})
	}
}

func checkOpensWhole(t *testing.T, c *harness.Cluster, want expectations) {
	checkNoFieldIsLost(t, c)
	c.Manager()
	harness.Eventually(t, "the manager to lead", c.InState("ACTIVE"))
	for path, answer := range want.Answers {
		var got any
		must(t, harness.GetJSON(c.URL(path), &got))
		must(t, contains(got, answer, path))
	}
	send(t, c, "/ws/v1/cluster/delegation-token/expiration", "", "Hadoop-YARN-RM-Delegation-Token", want.DelegationToken)

	masterToken, err := token.Decode(want.MasterToken)
	must(t, err)
	master := ipc.NewClient(ipc.ClientConfig{Addresses: []string{c.Addr(harness.SchedulerAddress)}, Protocol: yarnpb.MasterProtocol, Login: ipc.Login{Token: &masterToken}})
	defer master.Close()
	must(t, master.Call(t.Context(), "registerApplicationMaster", &yarnpb.RegisterApplicationMasterRequestProto{}, &yarnpb.RegisterApplicationMasterResponseProto{}))
}

// checkNoFieldIsLost writes each of the manager's records again, which must keep all that it held.
func checkNoFieldIsLost(t *testing.T, c *harness.Cluster) {
	path := filepath.Join(c.Dir, "backup")
	c.Heddle("backup", path).OK()
	backup, err := os.ReadFile(path)
	must(t, err)
	records, err := store.ReadBackup(bytes.NewReader(backup), path)
	must(t, err)
	shapes := map[string]any{
		record.KindTerm: record.Term{}, record.KindLabels: record.Labels{}, record.KindPolicy: record.PolicyVersion{},
		record.KindQueue: record.Queue{}, record.KindApp: record.App{},
	}
	for kind, shape := range shapes {
		found := false
		for _, r := range records {
			if r.Kind != kind {
				continue
			}
			typed := reflect.New(reflect.TypeOf(shape)).Interface()
			var before, after any
			must(t, errors.Join(r.Decode(&before), r.Decode(typed), record.Encode(kind, r.Key, typed).Decode(&after)))
			must(t, contains(after, before, kind+"/"+r.Key))
			found = true
		}
		if !found {
			t.Errorf("the store has no record of kind %s", kind)
		}
	}
}

// contains checks that got is the JSON value want, except for fields that have been added.
func contains(got, want any, at string) error {
	var problems []error
	switch want := want.(type) {
	case map[string]any:
		fields, _ := got.(map[string]any)
		for name, value := range want {
			problems = append(problems, contains(fields[name], value, at+"."+name))
		}
	case []any:
		items, _ := got.([]any)
		if len(items) != len(want) {
			return fmt.Errorf("%s has %d items, and had %d", at, len(items), len(want))
		}
		for i := range want {
			problems = append(problems, contains(items[i], want[i], fmt.Sprintf("%s[%d]", at, i)))
		}
	default:
		if !reflect.DeepEqual(got, want) {
			return fmt.Errorf("%s is %v, and was %v", at, got, want)
		}
	}
	return errors.Join(problems...)
}

// send posts JSON as alice, with one further header, and returns the answer.
func send(t *testing.T, c *harness.Cluster, path, body, header, value string) []byte {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, c.URL(path)+"?user.name=alice", strings.NewReader(body))
	must(t, err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(header, value)
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("POST %s: %s: %s %v", path, response.Status, answer, err)
	}
	return answer
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

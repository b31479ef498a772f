//go:build interop

package editing

import (
	"context"
	"flag"
	"fmt"
	"strings"
	"sync"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/client"
	"heddle/internal/policy"
	"heddle/internal/site"
)

const listLength = 50_000

var editsEach = flag.Int("edits", 10, "mappings that each of 20 clients adds; the full test is 50")

// startWithLongList starts a manager, and returns a way to make clients of it.
func startWithLongList(t testing.TB) (*harness.Process, func() *client.Client) {
	rules := make([]string, listLength)
	for i := range rules {
		rules[i] = fmt.Sprintf("u:user%d:root.default", i)
	}
	c := harness.New(t)
	c.SetScheduler("queue-mappings", strings.Join(rules, ","))
	return c.Manager(), func() *client.Client {
		s, err := site.Load(site.Options{ConfDir: c.Conf})
		if err != nil {
			t.Fatal(err)
		}
		manager, err := client.New(s)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(manager.Close)
		return manager
	}
}

func addMapping(ctx context.Context, c *client.Client, rule string) error {
	change := policy.Change{Mappings: []policy.MappingChange{{Op: "add", Rules: []string{rule}}}}
	_, err := c.EditPolicy(ctx, change, client.ChangeOptions{})
	return err
}

func TestConcurrentEditsOfALongListSurviveACrash(t *testing.T) {
	const clients = 20
	manager, connect := startWithLongList(t)
	rule := func(client, edit int) string { return fmt.Sprintf("u:new%d-%d:root.default", client, edit) }
	var wg sync.WaitGroup
	for i := range clients {
		c := connect()
		wg.Go(func() {
			for j := range *editsEach {
				if err := addMapping(t.Context(), c, rule(i, j)); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	wg.Wait()
	manager.Kill()
	manager.Restart()

	rules, err := connect().Mappings(t.Context())
	if want := listLength + clients**editsEach; err != nil || len(rules) != want {
		t.Fatalf("got %d rules, want %d: %v", len(rules), want, err)
	}
	added := map[string]bool{}
	for _, r := range rules[listLength:] {
		added[r.Text] = true
	}
	for i := range clients * *editsEach {
		if want := rule(i%clients, i/clients); !added[want] {
			t.Errorf("%s is lost", want)
		}
	}
}

// BenchmarkEditLongList times one edit as its author sees it: sent, stored and applied.
func BenchmarkEditLongList(b *testing.B) {
	_, connect := startWithLongList(b)
	c := connect()
	for i := 0; b.Loop(); i++ {
		if err := addMapping(b.Context(), c, fmt.Sprintf("u:new%d:root.default", i)); err != nil {
			b.Fatal(err)
		}
	}
}

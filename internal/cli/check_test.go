package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"heddle/internal/hadoop/conf"
	"heddle/internal/policy"
)

// The examples are meant to be copied, so they must not even draw a warning.
func TestExamplesPassCheck(t *testing.T) {
	files, err := filepath.Glob("../../examples/*/capacity-scheduler.xml")
	if err != nil || len(files) == 0 {
		t.Fatalf("no examples: %v", err)
	}
	for _, file := range files {
		args := []string{"check", file, "--conf", filepath.Dir(file), "--json", "--nodes", "8x memory=128Gi,vcores=32"}
		if strings.Contains(file, "gpus") {
			args = append(args, "--nodes", "4x memory=256Gi,vcores=32,yarn.io/gpu=8,partition=gpu")
		}
		var out bytes.Buffer
		var result struct{ Problems, Queues []any }
		status := Run(t.Context(), args, &out, &out)
		if err := json.Unmarshal(out.Bytes(), &result); err != nil || status != 0 || len(result.Problems) > 0 || len(result.Queues) < 3 {
			t.Errorf("%s: exit status %d, %v\n%s", file, status, err, &out)
		}
	}
}

// BenchmarkCheck runs the whole command on teams of 50 leaves, each configured in 10 partitions.
func BenchmarkCheck(b *testing.B) {
	partitions := []string{"", "p1", "p2", "p3", "p4", "p5", "p6", "p7", "p8", "p9"}
	for _, queues := range []int{500, 5000} {
		file := filepath.Join(b.TempDir(), "capacity-scheduler.xml")
		if err := os.WriteFile(file, largePolicy(queues, partitions).XML(), 0o600); err != nil {
			b.Fatal(err)
		}
		args := []string{"check", file, "--conf", filepath.Dir(file)}
		for _, partition := range partitions {
			args = append(args, "--nodes", "1000x memory=256Gi,vcores=64,partition="+partition)
		}
		for _, format := range []string{"--json=false", "--json=true"} {
			b.Run(fmt.Sprintf("queues=%d/%s", queues, format[2:]), func(b *testing.B) {
				for b.Loop() {
					if status := Run(b.Context(), append(args, format), io.Discard, io.Discard); status != 0 {
						b.Fatal("exit status", status)
					}
				}
			})
		}
	}
}

func largePolicy(queues int, partitions []string) *conf.Config {
	c := conf.New()
	c.Set(policy.Prefix+"resource-calculator", policy.DominantCalculator)
	children := func(parent string, n int) []string {
		names, paths := make([]string, n), make([]string, n)
		for i := range n {
			names[i] = fmt.Sprint("q", i)
			paths[i] = parent + "." + names[i]
			for _, partition := range partitions {
				if partition != "" {
					partition = ".accessible-node-labels." + partition
				}
				c.Set(policy.Prefix+paths[i]+partition+".capacity", fmt.Sprint(1+i, "w"))
			}
		}
		c.Set(policy.Prefix+parent+".queues", strings.Join(names, ","))
		return paths
	}
	for _, team := range children("root", queues/50) {
		children(team, 49)
	}
	return c
}

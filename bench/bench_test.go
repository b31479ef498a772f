//go:build interop

package main

import (
	"math"
	"testing"
)

// The quick form keeps the benchmarks working. It says nothing about speed.
func TestEveryRowMeasures(t *testing.T) {
	for _, r := range rows {
		t.Run(r.name, func(t *testing.T) {
			for _, l := range r.run(&bench{t, true}) {
				if m := l.heddle.median(); math.IsNaN(m) || math.IsInf(m, 0) || l.ratio > 0 && len(l.hadoop) == 0 {
					t.Errorf("not measured: %v", l)
				}
			}
		})
	}
}

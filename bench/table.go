package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"
)

const heading = "| Measure | heddle | Hadoop | Ratio | Target | Met |\n|---|---|---|---|---|---|\n"

// A line is one measure. Its ratio says how many times better heddle is.
type line struct {
	measure        string
	heddle, hadoop samples
	more           bool // more is better
	// The target is a ratio or else a bound on heddle's own figure, if there is one.
	ratio, bound float64
}

func (l line) String() string {
	ours := l.heddle.median()
	var ratio, target, met string
	times := l.hadoop.median() / ours
	if l.more {
		times = 1 / times
	}
	if len(l.hadoop) > 0 {
		ratio = figure(times) + "x"
	}
	verdict := map[bool]string{true: "yes", false: "**no**"}
	switch {
	case l.ratio > 0 && len(l.hadoop) > 0:
		target, met = figure(l.ratio)+"x", verdict[times >= l.ratio]
	case l.bound > 0 && l.more:
		target, met = "at least "+figure(l.bound), verdict[ours >= l.bound]
	case l.bound > 0:
		target, met = "at most "+figure(l.bound), verdict[ours <= l.bound]
	}
	return fmt.Sprintf("| %s | %v | %v | %s | %s | %s |", l.measure, l.heddle, l.hadoop, ratio, target, met)
}

type samples []float64

func (s samples) percentile(p int) float64 {
	if len(s) == 0 {
		return math.NaN()
	}
	return slices.Sorted(slices.Values(s))[(len(s)*p+99)/100-1]
}

// at returns one percentile as a single sample, or none if there are none.
func (s samples) at(p int) samples {
	if len(s) == 0 {
		return nil
	}
	return samples{s.percentile(p)}
}

func (s samples) median() float64 { return s.percentile(50) }

func (s samples) String() string {
	switch len(s) {
	case 0:
		return ""
	case 1:
		return figure(s[0])
	}
	return fmt.Sprintf("%s (%s to %s)", figure(s.median()), figure(slices.Min(s)), figure(slices.Max(s)))
}

// figure writes three significant digits.
func figure(x float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func millis(d time.Duration) float64 { return d.Seconds() * 1e3 }

func mebibytes(bytes int64) float64 { return float64(bytes) / (1 << 20) }

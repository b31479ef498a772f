package conf

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// SplitList splits at commas and line ends, trims each item, and drops empty
// and repeated ones.
func SplitList(s string) []string {
	var items []string
	seen := map[string]bool{}
	for item := range strings.FieldsFuncSeq(s, func(c rune) bool { return c == ',' || c == '\n' }) {
		if item = strings.TrimSpace(item); item != "" && !seen[item] {
			seen[item] = true
			items = append(items, item)
		}
	}
	return items
}

// parseInt reads decimal, in which a leading zero means nothing, or 0x hex.
func parseInt(s string, least, most int64) (int64, error) {
	base := 10
	if strings.HasPrefix(strings.ToLower(strings.TrimPrefix(s, "-")), "0x") {
		base = 0
	}
	n, err := strconv.ParseInt(s, base, 64)
	switch {
	case errors.Is(err, strconv.ErrSyntax):
		return 0, fmt.Errorf("%q is not a whole number", s)
	case n < least || err != nil && n < 0:
		return 0, fmt.Errorf("%s is too small: the least is %d", s, least)
	case n > most || err != nil:
		return 0, fmt.Errorf("%s is too large: the most is %d", s, most)
	}
	return n, nil
}

// parseFloat allows the suffixes that Java does, as in 0.1f.
func parseFloat(s string) (float64, error) {
	digits := s
	if n := len(s) - 1; n > 0 && strings.Contains("fFdD", s[n:]) {
		digits = s[:n]
	}
	f, err := strconv.ParseFloat(digits, 64)
	if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
		return 0, fmt.Errorf("%q is not a finite number", s)
	}
	return f, nil
}

var timeUnits = map[string]time.Duration{
	"ns": time.Nanosecond, "us": time.Microsecond, "ms": time.Millisecond,
	"s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour,
}

func parseDuration(s string, unit time.Duration) (time.Duration, error) {
	digits := strings.TrimRight(strings.ToLower(s), "numshd")
	if suffix := strings.ToLower(s)[len(digits):]; suffix != "" {
		unit = timeUnits[suffix]
	}
	n, err := strconv.ParseInt(strings.TrimSpace(digits), 10, 64)
	if err != nil || unit == 0 {
		return 0, fmt.Errorf("%q is not a length of time: write a whole number, alone or with ms, s, m, h or d", s)
	}
	// Operators write Long.MAX_VALUE for "never". Fifty years is as good, and
	// leaves room to add it to a time or to multiply it a little.
	most := int64(50 * 365 * 24 * time.Hour / unit)
	return time.Duration(max(-most, min(n, most))) * unit, nil
}

func parseChoice(s string, choices []string) (string, error) {
	for _, choice := range choices {
		if strings.EqualFold(s, choice) {
			return choice, nil
		}
	}
	return "", fmt.Errorf("%q is not one of %s", s, strings.Join(choices, ", "))
}

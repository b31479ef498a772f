package policy

import "strings"

// closest returns the choice that name most likely misspells, or "".
func closest(name string, choices []string) string {
	best, fewest := "", min(len(name)/3, 3)+1
	for _, choice := range choices {
		if max(len(name)-len(choice), len(choice)-len(name)) >= fewest {
			continue
		}
		if edits := distance(strings.ToLower(name), strings.ToLower(choice)); edits < fewest {
			best, fewest = choice, edits
		}
	}
	return best
}

// distance counts the insertions, deletions, replacements and swaps between two words.
func distance(a, b string) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range len(b) {
			replace := old[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, row[j]+1, old[j+1]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}

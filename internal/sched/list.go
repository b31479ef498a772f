package sched

import "slices"

// emptied keeps a list's room but none of what it pointed to.
func emptied[T any](list []T) []T { return emptiedFrom(list, 0) }

func emptiedFrom[T any](list []T, i int) []T {
	clear(list[i:])
	return list[:i]
}

// without removes one item from a list, keeping the order of the rest.
func without[T comparable](list []T, item T) []T {
	if i := slices.Index(list, item); i >= 0 {
		return slices.Delete(list, i, i+1)
	}
	return list
}

// appendPruned is append for a list that nobody may ever take: before the list
// grows it drops what is gone.
func appendPruned[T any](list []T, item T, gone func(T) bool) []T {
	if len(list) == cap(list) {
		list = slices.DeleteFunc(list, gone)
		list = slices.Grow(list, len(list))
	}
	return append(list, item)
}

// tally adds n to the count of key, and forgets a count of 0.
func tally[K comparable](counts *map[K]int, key K, n int) {
	if *counts == nil {
		*counts = map[K]int{}
	}
	(*counts)[key] += n
	if (*counts)[key] == 0 {
		delete(*counts, key)
	}
}

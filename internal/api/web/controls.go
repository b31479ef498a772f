package web

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"heddle/internal/api/service"
)

// rowsPerPage keeps every page quick, however large the cluster.
const rowsPerPage = 200

// with links to the same page with one parameter changed, from its first row.
func with(c *service.Call, name, value string) string {
	query := c.R.URL.Query()
	query.Del("page")
	if query.Set(name, value); value == "" {
		query.Del(name)
	}
	return strings.TrimSuffix(c.R.URL.EscapedPath()+"?"+query.Encode(), "?")
}

// An option is one value of a parameter.
type option struct {
	Value, Label, Link string
	Chosen             bool
}

// A choice is a row of links that set one parameter.
type choice struct {
	Name    string
	Options []option
}

func newChoice(c *service.Call, name, chosen string, options []option) choice {
	for i := range options {
		options[i].Link, options[i].Chosen = with(c, name, options[i].Value), options[i].Value == chosen
	}
	return choice{name, options}
}

// A search is a box for the parameter q, which keeps the page's other parameters.
type search struct {
	Hint, Text string
	Others     url.Values
}

func newSearch(c *service.Call, hint string) search {
	others := c.R.URL.Query()
	maps.DeleteFunc(others, func(name string, _ []string) bool { return name == "q" || name == "page" })
	return search{hint, c.Query("q"), others}
}

// matcher returns a test of whether each word searched for is in some field.
func (s search) matcher() func(fields ...string) bool {
	words := strings.Fields(strings.ToLower(s.Text))
	return func(fields ...string) bool {
		if len(words) == 0 {
			return true
		}
		all := strings.ToLower(strings.Join(fields, " "))
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(all, word) })
	}
}

// A pager says which rows of a long list are shown.
type pager struct {
	First, Last, Total int
	Previous, Next     string
}

func paged[T any](c *service.Call, rows []T, size int) ([]T, pager) {
	pages := max((len(rows)+size-1)/size, 1)
	number, _ := strconv.Atoi(c.Query("page")) // Nonsense is the first page.
	number = min(max(number, 1), pages)
	p := pager{First: (number-1)*size + 1, Last: min(number*size, len(rows)), Total: len(rows)}
	if number > 1 {
		p.Previous = with(c, "page", strconv.Itoa(number-1))
	}
	if number < pages {
		p.Next = with(c, "page", strconv.Itoa(number+1))
	}
	return rows[p.First-1 : p.Last], p
}

// A column is a heading by which rows of type T can be sorted.
type column[T any] struct {
	heading
	key     string
	compare func(a, b T) int
}

type heading struct {
	Label, Link string
	Numeric     bool
	// Order is a value of aria-sort, or empty.
	Order string
}

func textColumn[T any](key, label string, get func(T) string) column[T] {
	return column[T]{heading{Label: label}, key, func(a, b T) int { return cmp.Compare(get(a), get(b)) }}
}

func numberColumn[T any, N int | int64 | float64](key, label string, get func(T) N) column[T] {
	return column[T]{heading{Label: label, Numeric: true}, key, func(a, b T) int { return cmp.Compare(get(a), get(b)) }}
}

// sortRows orders rows by the parameter sort: a column's key, after "-" for descending.
func sortRows[T any](c *service.Call, rows []T, columns []column[T]) []heading {
	key, descending := strings.CutPrefix(c.Query("sort"), "-")
	headings := make([]heading, len(columns))
	for i, col := range columns {
		// Of numbers, the largest interest most.
		nextDescending := col.Numeric
		if col.key == key {
			sign := 1
			if col.Order, nextDescending = "ascending", !descending; descending {
				col.Order, sign = "descending", -1
			}
			slices.SortStableFunc(rows, func(a, b T) int { return sign * col.compare(a, b) })
		}
		if col.Link = with(c, "sort", col.key); nextDescending {
			col.Link = with(c, "sort", "-"+col.key)
		}
		headings[i] = col.heading
	}
	return headings
}

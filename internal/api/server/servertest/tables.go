package servertest

import (
	"strings"

	"golang.org/x/net/html"
)

// Table reads the table at or below the element with the given id, as a person
// would: by a row's first cell, then by its column's heading. A cell that holds
// a <data> element gives that exact value instead of its rounded text.
func Table(page, id string) map[string]map[string]string {
	document, _ := html.Parse(strings.NewReader(page)) // Any text parses as HTML.
	table := map[string]map[string]string{}
	for top := range document.Descendants() {
		if attribute(top, "id") != id {
			continue
		}
		var headings []string
		for row := range top.Descendants() {
			if row.Type != html.ElementNode || row.Data != "tr" {
				continue
			}
			cells := cellsOf(row)
			if headings == nil {
				headings = cells
				continue
			}
			table[cells[0]] = map[string]string{}
			for i, cell := range cells {
				table[cells[0]][headings[i]] = cell
			}
		}
	}
	return table
}

func cellsOf(row *html.Node) []string {
	var cells []string
	for cell := range row.ChildNodes() {
		if cell.Type == html.ElementNode {
			cells = append(cells, valueOf(cell))
		}
	}
	return cells
}

func valueOf(cell *html.Node) string {
	var text strings.Builder
	for n := range cell.Descendants() {
		switch {
		case n.Type == html.TextNode:
			text.WriteString(n.Data)
		case n.Data == "data":
			return attribute(n, "value")
		}
	}
	return strings.Join(strings.Fields(text.String()), " ")
}

func attribute(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

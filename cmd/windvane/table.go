package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"windvane.dev/windvane/engine/process/console"
)

// table writes aligned columns, as kubectl get does. Text without a tab may be written between its rows.
type table struct{ *tabwriter.Writer }

func newTable(w io.Writer) table { return table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)} }

// row writes one line. It escapes each cell, and shows an empty one as a dash.
func (t table) row(cells ...string) {
	shown := make([]string, len(cells))
	for i, cell := range cells {
		shown[i] = console.Escape(cmp.Or(cell, "-"))
	}
	fmt.Fprintln(t, strings.Join(shown, "\t"))
}

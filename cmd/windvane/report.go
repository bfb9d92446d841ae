package main

import (
	"bufio"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"windvane.dev/windvane/engine/plan"
	"windvane.dev/windvane/engine/process/console"
)

// report writes the text output of plan and explain. Its methods return no errors, because the bufio.Writer keeps
// the first one until Flush.
type report struct {
	w        *bufio.Writer
	coloured bool
}

// printReport prints a result as JSON if -o asks for that, and otherwise as the text that write produces.
func printReport[T any](cmd *cobra.Command, format *output, result T, write func(*report)) error {
	w := cmd.OutOrStdout()
	if format.json() {
		return printJSON(w, result)
	}
	r := &report{w: bufio.NewWriter(w), coloured: console.Coloured(w)}
	write(r)
	return r.w.Flush()
}

func (r *report) line(c console.Colour, parts ...string) {
	text := console.Escape(strings.Join(parts, ""))
	if r.coloured {
		text = c.Paint(text)
	}
	_, _ = r.w.WriteString(text + "\n")
}

// text writes a text of several lines, and indents each of them.
func (r *report) text(c console.Colour, indent, text string) {
	for line := range strings.SplitSeq(text, "\n") {
		r.line(c, indent, line)
	}
}

func (r *report) change(indent string, c plan.Change, withParent bool) {
	why := c.Action
	if withParent && c.Parent != c.Object && c.Parent.Name != "" {
		why = strings.TrimPrefix(why+" for "+c.Parent.String(), " ")
	}
	r.heading(indent, c, c.Object.String(), why)
	r.diff(indent+"    ", c.Diff)
}

// heading writes the first line of a change to some objects.
func (r *report) heading(indent string, c plan.Change, objects, why string) {
	sign, colour := "~", console.Yellow
	switch {
	case c.Effect == plan.Create:
		sign, colour = "+", console.Green
	case c.Effect == plan.Send:
		sign = ">"
	case c.Effect == plan.Undecided:
		sign = "?"
	case c.Effect.Destroys():
		sign, colour = "-", console.Red
	case c.Effect == plan.AtRisk:
		sign, colour = "!", console.Red
	}
	text := indent + sign + " " + string(c.Effect) + " " + objects
	if why != "" {
		text += " (" + why + ")"
	}
	if notes := c.Notes(); notes != nil {
		text += ": " + strings.Join(notes, "; ")
	}
	r.line(colour, text)
}

func (r *report) diff(indent string, diff []plan.Field) {
	for _, field := range diff {
		r.field(indent, field)
	}
}

// field writes the old and the new value of one field, or a line diff if both are texts of several lines.
func (r *report) field(indent string, field plan.Field) {
	before, _ := field.Before.(string)
	after, _ := field.After.(string)
	if before != after && strings.Contains(before, "\n") && strings.Contains(after, "\n") {
		r.line(console.Plain, indent, "  ", field.Path, ": |")
		colours := map[string]console.Colour{"-": console.Red, "+": console.Green}
		for sign, line := range console.Diff(strings.Split(before, "\n"), strings.Split(after, "\n"), 2) {
			r.line(colours[sign], indent, sign, "   ", line)
		}
		return
	}
	if field.Before != nil {
		r.value(console.Red, indent+"- ", indent+"- ", field.Path+":", field.Before)
	}
	if field.After != nil {
		r.value(console.Green, indent+"+ ", indent+"+ ", field.Path+":", field.After)
	}
}

// value writes a label and a value in the layout of YAML. The first line begins with lead, and the others with
// indent. The two differ for the first key of a list item, which follows the dash.
func (r *report) value(c console.Colour, lead, indent, label string, value any) {
	entries, _ := value.(map[string]any)
	items, _ := value.([]any)
	switch {
	case len(entries) > 0:
		lead += label + " "
		if label != "-" {
			r.line(c, strings.TrimSuffix(lead, " "))
			lead = indent + "  "
		}
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			r.value(c, lead, indent+"  ", key+":", entries[key])
			lead = indent + "  "
		}
	case len(items) > 0:
		r.line(c, lead, label)
		for _, item := range items {
			r.value(c, indent+"  ", indent+"  ", "-", item)
		}
	default:
		if text, isText := value.(string); isText && strings.Contains(text, "\n") {
			r.line(c, lead, label, " |")
			r.text(c, indent+"  ", strings.TrimSuffix(text, "\n"))
		} else {
			r.line(c, lead, label, " ", console.Inline(value))
		}
	}
}

// someNames lists the first few of some things, and counts the rest.
func someNames[T any](names []T) string {
	const few = 5
	var texts []string
	for _, name := range names[:min(len(names), few)] {
		texts = append(texts, fmt.Sprint(name))
	}
	if len(names) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(texts, ", "), len(names)-few)
	}
	return strings.Join(texts, ", ")
}

package main

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"windvane.dev/windvane/engine/plan"
	"windvane.dev/windvane/engine/process/console"
)

// report writes the lines of plan and explain. Its writer keeps the first error.
type report struct {
	w        *bufio.Writer
	coloured bool
}

func printReport(w io.Writer, write func(*report)) error {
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

// text writes each line of a text after an indent.
func (r *report) text(c console.Colour, indent, text string) {
	for line := range strings.SplitSeq(text, "\n") {
		r.line(c, indent, line)
	}
}

func (r *report) change(indent string, c plan.Change, withParent bool) {
	sign, tint := "~", console.Yellow
	switch c.Effect {
	case plan.Create:
		sign, tint = "+", console.Green
	case plan.Send:
		sign = ">"
	case plan.Delete, plan.Evict, plan.Finalize, plan.Replace:
		sign, tint = "-", console.Red
	case plan.AtRisk:
		sign, tint = "!", console.Red
	default:
	}
	var why []string
	if c.Action != "" {
		why = append(why, c.Action)
	}
	if withParent && c.Parent != c.Object && c.Parent.Name != "" {
		why = append(why, "for "+c.Parent.String())
	}
	heading := indent + sign + " " + string(c.Effect) + " " + c.Object.String()
	if why != nil {
		heading += " (" + strings.Join(why, " ") + ")"
	}
	if c.Detail != "" {
		heading += ": " + c.Detail
	}
	r.line(tint, heading)
	for _, field := range c.Diff {
		r.field(indent+"    ", field)
	}
}

func (r *report) field(indent string, field plan.Field) {
	before, wasText := field.Before.(string)
	after, isText := field.After.(string)
	if wasText && isText && before != after && strings.Contains(before, "\n") && strings.Contains(after, "\n") {
		r.line(console.Plain, indent, "  ", field.Path, ": |")
		tints := map[string]console.Colour{"-": console.Red, "+": console.Green}
		for sign, line := range console.Diff(strings.Split(before, "\n"), strings.Split(after, "\n"), 2) {
			r.line(tints[sign], indent, sign, "   ", line)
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

// value writes a value after a label, laid out as YAML. Its first line begins with lead, and the others with indent.
func (r *report) value(c console.Colour, lead, indent, label string, value any) {
	entries, _ := value.(map[string]any)
	items, _ := value.([]any)
	switch {
	case len(entries) > 0:
		if lead += label + " "; label != "-" {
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

// someNames lists the first few names.
func someNames(names []plan.Name) string {
	const few = 5
	var texts []string
	for _, name := range names[:min(len(names), few)] {
		texts = append(texts, name.String())
	}
	if len(names) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(texts, ", "), len(names)-few)
	}
	return strings.Join(texts, ", ")
}

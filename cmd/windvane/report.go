package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pmezard/go-difflib/difflib"

	"windvane.dev/windvane/engine/console"
	"windvane.dev/windvane/engine/plan"
)

// colour is the parameter of a terminal's SGR sequence.
type colour string

const (
	plain  colour = ""
	bold   colour = "1"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
)

// report writes the lines of plan and explain. Its writer keeps the first error.
type report struct {
	w        *bufio.Writer
	coloured bool
}

func (r *report) line(c colour, parts ...string) {
	text := console.Escape(strings.Join(parts, ""))
	if r.coloured && c != plain {
		text = "\x1b[" + string(c) + "m" + text + "\x1b[0m"
	}
	_, _ = r.w.WriteString(text + "\n")
}

// text writes each line of a text after an indent.
func (r *report) text(c colour, indent, text string) {
	for line := range strings.SplitSeq(text, "\n") {
		r.line(c, indent, line)
	}
}

func (r *report) change(indent string, c plan.Change, withParent bool) {
	sign, tint := "~", yellow
	switch c.Effect {
	case plan.Create:
		sign, tint = "+", green
	case plan.Send:
		sign = ">"
	case plan.Delete, plan.Evict, plan.Finalize, plan.Replace:
		sign, tint = "-", red
	case plan.AtRisk:
		sign, tint = "!", red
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
		r.line(plain, indent, "  ", field.Path, ": |")
		r.lines(indent, strings.Split(before, "\n"), strings.Split(after, "\n"))
		return
	}
	if field.Before != nil {
		r.value(red, indent+"- ", indent+"- ", field.Path+":", field.Before)
	}
	if field.After != nil {
		r.value(green, indent+"+ ", indent+"+ ", field.Path+":", field.After)
	}
}

// lines writes the lines in which two texts differ, with two around them.
func (r *report) lines(indent string, before, after []string) {
	write := func(c colour, sign string, lines []string) {
		for _, line := range lines {
			r.line(c, indent, sign, "   ", line)
		}
	}
	for i, group := range difflib.NewMatcher(before, after).GetGroupedOpCodes(2) {
		if i > 0 {
			write(plain, " ", []string{"..."})
		}
		for _, op := range group {
			if op.Tag == 'e' {
				write(plain, " ", before[op.I1:op.I2])
				continue
			}
			write(red, "-", before[op.I1:op.I2])
			write(green, "+", after[op.J1:op.J2])
		}
	}
}

// value writes a value after a label, laid out as YAML. Its first line begins with lead, and the others with indent.
func (r *report) value(c colour, lead, indent, label string, value any) {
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
			r.line(c, lead, label, " ", inline(value))
		}
	}
}

// inline gives a value in one line. Text is quoted, so that it cannot be taken for a number.
func inline(value any) string {
	if text, isText := value.(string); isText {
		return strconv.Quote(text)
	}
	data, err := json.Marshal(value)
	if err != nil {
		return fmt.Sprint(value)
	}
	return string(data)
}

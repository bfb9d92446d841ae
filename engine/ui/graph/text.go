package graph

import "strings"

// charWidth is the width of a character in the drawing's monospaced font, in tenths of a pixel.
const charWidth = 73

// Text is a text, and as much of it as there is room for.
type Text struct{ Whole, Shown string }

// charsIn returns how many characters fit a width in pixels.
func charsIn(room int) int { return max(room*10/charWidth, 2) }

// cut shortens a text to a width in pixels.
func cut(text string, room int) Text {
	text = strings.Join(strings.Fields(text), " ")
	runes, limit := []rune(text), charsIn(room)
	if len(runes) <= limit {
		return Text{Whole: text, Shown: text}
	}
	return Text{Whole: text, Shown: string(runes[:limit-1]) + "…"}
}

// wrap breaks a text at a space into at most two lines of a width in pixels. It returns none for an empty text.
func wrap(text string, room int) []Text {
	if text == "" {
		return nil
	}
	first := cut(text, room)
	space := strings.LastIndex(first.Shown, " ")
	if first.Shown == first.Whole || space < 0 {
		return []Text{first}
	}
	first.Shown = first.Whole[:space]
	return []Text{first, {Whole: first.Whole, Shown: cut(first.Whole[space:], room).Shown}}
}

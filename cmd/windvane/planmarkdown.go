package main

import (
	"bufio"
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"windvane.dev/windvane/engine/plan"
)

const (
	// maxComment is the most characters that a comment on GitHub may have. Bytes are counted, which are never fewer.
	maxComment = 65536
	// frameSize is more than the heading, the summary and the note on cuts can take.
	frameSize = 1024
	// maxLine is the length at which lines are cut if a plan does not fit.
	maxLine = 1000
)

// markdownOf returns a plan as a comment. All text from rules and from the cluster is inside one code block, where it
// cannot become markup, a link or a mention. No line can end the block: see diffLine.
func markdownOf(made *plan.Plan, ungrouped bool) string {
	var blocks []block
	for _, s := range sectionsOf(made, ungrouped) {
		blocks = append(blocks, block{
			importance: s.importance,
			head:       diffLines(s.head),
			diff:       diffLines(func(r *report) { r.diff(diffIndent, s.diff) }),
		})
	}
	text, cuts := fit(blocks, maxComment-frameSize)
	comment := "### Windvane plan\n\n**" + summaryLine(made) + "**\n\n```diff\n" + text + "```\n"
	if cuts != nil {
		comment += "\nCut to fit a comment: " + strings.Join(cuts, ", ") + ". `windvane plan` prints the whole plan.\n"
	}
	return comment
}

// block is the lines of a section.
type block struct {
	importance importance
	head, diff []string
}

// diffLines returns the lines that a function writes to a report.
func diffLines(write func(*report)) (lines []string) {
	var text strings.Builder
	r := &report{w: bufio.NewWriter(&text)}
	write(r)
	_ = r.w.Flush() // A strings.Builder does not fail.
	for line := range strings.Lines(text.String()) {
		lines = append(lines, diffLine(strings.TrimSuffix(line, "\n")))
	}
	return lines
}

// leadingSign matches the sign of a heading or of a line of a diff. One that is indented further is a part of a value.
var leadingSign = regexp.MustCompile(`^( {2}| {6})([-+~!?>]) `)

// diffLine moves the sign of a line to the first column, where a highlighter looks for it. A line that has no sign is
// indented further. So no line starts with backticks after fewer than four spaces, which would end the code block.
func diffLine(line string) string {
	if leadingSign.MatchString(line) {
		return leadingSign.ReplaceAllString(line, "$2$1   ")
	}
	if strings.HasPrefix(line, " ") {
		return "  " + line
	}
	return line // A line without indentation starts with a word of the report's own.
}

// fit joins blocks into a text of at most some bytes, and says what it has cut. It shortens the longest diffs first.
// If even the headings are too many, it leaves out the least important ones.
func fit(blocks []block, room int) (text string, cuts []string) {
	var c cutter
	for _, limits := range []cutter{
		{maxDiff: math.MaxInt, maxLine: math.MaxInt}, {maxDiff: 500, maxLine: maxLine}, {maxDiff: 100, maxLine: maxLine},
		{maxDiff: 30, maxLine: maxLine}, {maxDiff: 10, maxLine: maxLine}, {maxLine: maxLine},
	} {
		c = limits
		if text = c.join(blocks); len(text) <= room {
			return text, c.describe(0)
		}
	}
	order := make([]int, len(blocks))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(blocks[b].importance, blocks[a].importance) })
	count := 0
	for ; count < len(order); count++ {
		if room -= len(c.join(blocks[order[count]:][:1])); room < 0 {
			break
		}
	}
	var kept []block
	for _, i := range slices.Sorted(slices.Values(order[:count])) {
		kept = append(kept, blocks[i])
	}
	c = cutter{maxLine: maxLine}
	text = c.join(kept)
	return text, c.describe(len(blocks) - count)
}

// cutter joins blocks within some limits, and counts what it cuts.
type cutter struct {
	// maxDiff is the most lines of one diff, and maxLine the most bytes of one line.
	maxDiff, maxLine   int
	leftOut, shortened int
}

func (c *cutter) join(blocks []block) string {
	var text strings.Builder
	for _, b := range blocks {
		shown := min(len(b.diff), c.maxDiff)
		for _, line := range slices.Concat(b.head, b.diff[:shown]) {
			if len(line) > c.maxLine {
				line = strings.ToValidUTF8(line[:c.maxLine], "") + "..."
				c.shortened++
			}
			text.WriteString(line + "\n")
		}
		if shown < len(b.diff) {
			fmt.Fprintf(&text, "  %s(%s cut)\n", diffIndent, counted(len(b.diff)-shown, "line"))
			c.leftOut += len(b.diff) - shown
		}
	}
	return text.String()
}

// describe lists the cuts. sections is how many were left out whole.
func (c *cutter) describe(sections int) (cuts []string) {
	if sections > 0 {
		cuts = append(cuts, counted(sections, "item")+" of the plan")
	}
	if c.leftOut > 0 {
		cuts = append(cuts, counted(c.leftOut, "line")+" of diffs")
	}
	if c.shortened > 0 {
		cuts = append(cuts, "the end of "+counted(c.shortened, "long line"))
	}
	return cuts
}

package bench

import (
	"encoding/xml"
	"fmt"
	"html"
	"io"
	"strings"
	"testing"
)

// svg draws each charted row as two bars: the engine's, and the baseline's at full length.
func (t *table) svg() string {
	const width, left, room = 760, 160, 380
	longest := 1.0
	for _, r := range t.rows {
		if r.charted {
			longest = max(longest, r.ratio)
		}
	}
	var marks strings.Builder
	y, workload := 24, ""
	text := func(x float64, y int, style, content string) {
		fmt.Fprintf(&marks, "<text x=\"%.0f\" y=\"%d\"%s>%s</text>\n", x, y, style, html.EscapeString(content))
	}
	bar := func(ratio float64, colour, label string) {
		length := room * ratio / longest
		fmt.Fprintf(&marks, "<rect x=\"%d\" y=\"%d\" width=\"%.0f\" height=\"14\" fill=\"%s\"/>\n", left, y, length,
			colour)
		text(left+length+6, y+12, "", label)
		y += 16
	}
	text(16, y, "", "Windvane (blue) beside hand-written Go (grey). Shorter is better.")
	y += 8
	for _, r := range t.rows {
		if !r.charted {
			continue
		}
		if r.workload != workload {
			workload = r.workload
			text(16, y+22, ` font-weight="bold"`, workload)
			y += 32
		}
		text(16, y+20, "", r.measure)
		bar(r.ratio, "#1f6feb", fmt.Sprintf("%s (%.2fx)", r.ours, r.ratio))
		bar(1, "#afb8c1", r.baseline)
		y += 8
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d"
  font-family="sans-serif" font-size="13" fill="#1f2328">
<rect width="100%%" height="100%%" fill="#ffffff"/>
%s</svg>
`, width, y+8, &marks)
}

func TestChartDrawsTheChartedRowsToScale(t *testing.T) {
	drawn := table{live: io.Discard}
	rows := drawn.section("a <job>")
	rows.charted().versus("CPU", "s", samples{1}, "typed", samples{4}, 0.5)
	rows.versus("wall", "s", samples{9}, "typed", samples{1}, noTarget)
	var picture struct {
		Rects []struct {
			Width string `xml:"width,attr"`
		} `xml:"rect"`
	}
	err := xml.Unmarshal([]byte(drawn.svg()), &picture)
	if err != nil || fmt.Sprint(picture.Rects) != "[{100%} {95} {380}]" {
		t.Errorf("got %v and %v", picture, err)
	}
}

package bench

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
)

// samples are the values that one figure had in several runs.
type samples []float64

func (s *samples) add(value float64) { *s = append(*s, value) }

func (s *samples) count(value int) { s.add(float64(value)) }

func (s samples) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// percentile is by nearest rank.
func (s samples) percentile(p float64) float64 {
	return slices.Sorted(slices.Values(s))[int(math.Ceil(p/100*float64(len(s))))-1]
}

// worst is for counts that must hold in every run, which a median would hide.
func (s samples) worst() samples { return samples{slices.Max(s)} }

// row is one line of the table.
type row struct {
	workload, measure, ours, baseline, target, result, note string
	// ratio is the engine's figure divided by the baseline's.
	ratio   float64
	charted bool
}

func (r row) cells() []string {
	ratio := ""
	if r.baseline != "" {
		ratio = fmt.Sprintf("%.2fx", r.ratio)
	}
	return []string{r.workload, r.measure, r.ours, r.baseline, ratio, r.target, r.result, r.note}
}

// table collects the rows of all workloads, and prints each to live at once.
type table struct {
	rows []row
	live io.Writer
}

func (t *table) add(r row) {
	t.rows = append(t.rows, r)
	filled := slices.DeleteFunc(r.cells(), func(cell string) bool { return cell == "" })
	fmt.Fprintln(t.live, strings.Join(filled, " | "))
}

const failed = "FAILED"

func (t *table) failedSince(skip int) bool {
	return slices.ContainsFunc(t.rows[skip:], func(r row) bool { return r.result == failed })
}

func (t *table) markdown() string {
	if len(t.rows) == 0 {
		return ""
	}
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 1, ' ', 0)
	line := func(cells []string) { fmt.Fprintf(columns, "| %s\t|\n", strings.Join(cells, "\t| ")) }
	heads := []string{"Workload", "Measure", "Windvane", "Baseline", "Ratio", "Target", "Result", "Note"}
	line(heads)
	line(slices.Repeat([]string{"---"}, len(heads)))
	for i, r := range t.rows {
		if i > 0 && r.workload == t.rows[i-1].workload {
			r.workload = ""
		}
		line(r.cells())
	}
	columns.Flush()
	return "\n" + text.String()
}

// section adds the rows of one workload.
type section struct {
	table *table
	row   row
}

func (t *table) section(format string, args ...any) section {
	return section{table: t, row: row{workload: fmt.Sprintf(format, args...)}}
}

// charted returns a section whose rows are also drawn in the chart.
func (s section) charted() section {
	s.row.charted = true
	return s
}

// noting returns a section whose rows have a note.
func (s section) noting(format string, args ...any) section {
	s.row.note = fmt.Sprintf(format, args...)
	return s
}

// noTarget is the limit of a row that only informs.
const noTarget = -1

// atMost adds a figure that has an absolute limit.
func (s section) atMost(measure, unit string, ours samples, limit float64) {
	s.row.measure, s.row.ours = measure, figure(ours.median(), unit)
	s.judge(ours.median(), limit, figure(limit, unit))
}

// versus adds a figure whose limit is a multiple of a baseline's.
func (s section) versus(measure, unit string, ours samples, baseline string, theirs samples, limit float64) {
	s.row.measure = measure
	s.row.ours = figure(ours.median(), unit)
	s.row.baseline = figure(theirs.median(), unit) + " " + baseline
	s.row.ratio = ours.median() / theirs.median()
	s.judge(s.row.ratio, limit, fmt.Sprintf("%gx", limit))
}

// versusBoth compares with a baseline as it runs by default, and with the better of that and its run on one core. Only
// the second row is charted.
func (s section) versusBoth(measure, unit string, ours samples, baseline string, theirs byCores, limit float64) {
	usual := s
	usual.row.charted = false
	usual.versus(measure, unit, ours, baseline, theirs[allCores], limit)
	better := theirs[allCores]
	if theirs[oneCore].median() < better.median() {
		better, baseline = theirs[oneCore], baseline+" on one core"
	}
	s.versus(measure+", to the better", unit, ours, baseline, better, limit)
}

// byCores holds the samples of a baseline for each value of cores.
type byCores [2]samples

func (s section) judge(value, limit float64, limitText string) {
	if limit != noTarget {
		s.row.target = "<= " + limitText
		s.row.result = "MISS"
		if value <= limit {
			s.row.result = "pass"
		}
	}
	s.table.add(s.row)
}

func figure(value float64, unit string) string {
	if value >= 100 {
		return strings.TrimSpace(fmt.Sprintf("%.0f %s", value, unit))
	}
	return strings.TrimSpace(fmt.Sprintf("%.3g %s", value, unit))
}

func TestTableJudgesMedians(t *testing.T) {
	judged := table{live: io.Discard}
	rows := judged.section("job")
	rows.versus("CPU", "s", samples{1, 9, 2}, "typed", samples{3, 5}, 0.5)
	rows.noting("of %d", 3).atMost("writes", "", samples{0, 0, 1}.worst(), 0)
	const want = `
| Workload | Measure | Windvane | Baseline  | Ratio | Target  | Result | Note |
| ---      | ---     | ---      | ---       | ---   | ---     | ---    | ---  |
| job      | CPU     | 2 s      | 4 s typed | 0.50x | <= 0.5x | pass   |      |
|          | writes  | 1        |           |       | <= 0    | MISS   | of 3 |
`
	if got := judged.markdown(); got != want {
		t.Errorf("got %s want %s", got, want)
	}
}

func TestTableComparesWithTheBetterBaseline(t *testing.T) {
	judged := table{live: io.Discard}
	rows := judged.section("job")
	rows.versusBoth("CPU", "s", samples{2}, "typed", byCores{allCores: {5}, oneCore: {2.5}}, 0.5)
	rows.versusBoth("wall", "s", samples{2}, "typed", byCores{allCores: {4}, oneCore: {8}}, 0.5)
	var got []string
	for _, r := range judged.rows {
		got = append(got, fmt.Sprint(r.baseline, ": ", r.ratio, " ", r.result))
	}
	want := []string{
		"5 s typed: 0.4 pass", "2.5 s typed on one core: 0.8 MISS", "4 s typed: 0.5 pass", "4 s typed: 0.5 pass",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

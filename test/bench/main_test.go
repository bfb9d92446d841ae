package bench

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"windvane.dev/windvane/test/build"
	"windvane.dev/windvane/test/harness"
)

var (
	runs     = flag.Int("runs", 3, "how many interleaved runs each median is taken from")
	scale    = flag.Float64("scale", 1, "multiplies the number of objects in every workload")
	previous = flag.String("previous", "", "the `binary` of an earlier release, for the workloads that compare with it")
	chart    = flag.String("chart", "", "an SVG `file` to draw the chart in, from the top of the checkout")

	suite   harness.Suite
	results = table{live: os.Stdout}
)

func TestMain(m *testing.M) {
	suite.Main(m)
	fmt.Print(results.markdown())
	if *chart != "" {
		if err := writeChart(*chart); err != nil {
			log.Fatal(err)
		}
	}
}

func writeChart(path string) error {
	if !filepath.IsAbs(path) {
		root, err := build.Root()
		if err != nil {
			return err
		}
		path = filepath.Join(root, path)
	}
	return os.WriteFile(path, []byte(results.svg()), 0o644)
}

// size scales a number of objects.
func size(usual int) int { return max(2, int(float64(usual)**scale)) }

// onlyByName skips a Large workload, which takes many minutes, unless it is asked for.
func onlyByName(b *testing.B, title string) {
	if !strings.Contains(flag.Lookup("test.bench").Value.String(), "Large") {
		results.add(row{
			workload: title,
			result:   "not run",
			note:     "-bench " + strings.TrimPrefix(b.Name(), "Benchmark"),
		})
		b.SkipNow()
	}
}

// Package probe reads what a running engine serves on its --listen address.
package probe

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Get returns the body of a 200 answer from a path at host:port.
func Get(ctx context.Context, address, path string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+path, http.NoBody)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", path, response.Status, body)
	}
	return string(body), err
}

// Ready returns nil if /readyz answers 200.
func Ready(ctx context.Context, address string) error {
	_, err := Get(ctx, address, "/readyz")
	return err
}

// Metrics holds the metric families of one scrape, by name.
type Metrics map[string]*dto.MetricFamily

// Scrape reads /metrics.
func Scrape(ctx context.Context, address string) (Metrics, error) {
	text, err := Get(ctx, address, "/metrics")
	if err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	return parser.TextToMetricFamilies(strings.NewReader(text))
}

// Sum adds up the series of a metric that have all these "label=value" pairs. For a histogram, it counts the
// observations.
func (m Metrics) Sum(name string, labels ...string) float64 {
	var sum float64
	for _, series := range m[name].GetMetric() {
		matched := 0
		for _, pair := range series.GetLabel() {
			if slices.Contains(labels, pair.GetName()+"="+pair.GetValue()) {
				matched++
			}
		}
		if matched == len(labels) {
			// A series has only one of these three values. The other getters return zero.
			sum += series.GetCounter().GetValue() + series.GetGauge().GetValue()
			sum += float64(series.GetHistogram().GetSampleCount())
		}
	}
	return sum
}

package expression

import (
	"time"

	"github.com/robfig/cron/v3"
	"k8s.io/apimachinery/pkg/labels"

	"windvane.dev/windvane/rules/labelselector"
	"windvane.dev/windvane/rules/schedule"
	"windvane.dev/windvane/rules/suggest"
)

// ErrEmptySelector forwards to labelselector.ErrEmpty.
var ErrEmptySelector = labelselector.ErrEmpty

// ParseSelector forwards to labelselector.Parse.
//
//go:fix inline
func ParseSelector(v any) (labels.Selector, error) { return labelselector.Parse(v) }

// ParseDuration forwards to schedule.ParseDuration.
//
//go:fix inline
func ParseDuration(v any) (time.Duration, error) { return schedule.ParseDuration(v) }

// ParseCron forwards to schedule.ParseCron.
//
//go:fix inline
func ParseCron(spec, zone string) (cron.Schedule, error) { return schedule.ParseCron(spec, zone) }

// Nearest forwards to suggest.Nearest.
//
//go:fix inline
func Nearest(name string, candidates []string) string { return suggest.Nearest(name, candidates) }

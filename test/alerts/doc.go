// Package alerts tests the chart's alerts and the queries of its dashboard with promtool, Prometheus's rule tester.
// Its tests have the build tag promtool, and `make test-alerts` runs them.
package alerts

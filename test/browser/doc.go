// Package browser tests the pages of `windvane ui` in Chromium, which must be on PATH. Its tests have the build tag
// browser, so that `make test` needs only Go.
//
//	make test-ui
//	make test-ui ARGS='-screenshots /tmp/shots'   also saves each page, in light and dark
//
// The screenshot of the README is rule-light.png.
package browser

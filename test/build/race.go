//go:build race

package build

const race = true

//go:build !race

package build

const race = false

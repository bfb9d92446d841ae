// Package jsonvalue compares, hashes and prints the JSON values that objects and expressions hold.
package jsonvalue

import "windvane.dev/windvane/rules/expression"

var Equal, Hash, Text = expression.Equal, expression.Hash, expression.Text

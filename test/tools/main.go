// Command tools prints the path of each tool that it is asked for, after
// building those that are not in the cache yet.
package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"windvane.dev/windvane/test/build"
)

func main() {
	tools := map[string]func(context.Context, io.Writer) (string, error){
		"kubernetes":    build.Kubernetes,
		"helm":          build.Helm,
		"golangci-lint": build.Linter,
	}
	for _, name := range os.Args[1:] {
		find, known := tools[name]
		if !known {
			fmt.Fprintf(os.Stderr, "unknown tool %q: use kubernetes, helm or golangci-lint\n", name)
			os.Exit(2)
		}
		path, err := find(context.Background(), os.Stderr)
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		fmt.Println(path)
	}
}

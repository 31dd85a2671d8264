// Command tool prints the path of each pinned program that it is given,
// building those that are missing.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spread-exporter/spread-exporter/test/tools"
)

func main() {
	for _, name := range os.Args[1:] {
		path, err := tools.Path(context.Background(), name)
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		fmt.Println(path)
	}
}

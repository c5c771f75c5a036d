// Command server pretends to serve requests. With -keep, it never lets one go.
package main

import (
	"bytes"
	"flag"
	"time"
)

func main() {
	keep := flag.Bool("keep", false, "keep every request")
	flag.Parse()
	request := bytes.Repeat([]byte("x"), 32<<10)
	var served [][]byte
	for range time.Tick(20 * time.Millisecond) {
		if *keep {
			served = append(served, bytes.Clone(request))
		}
	}
}

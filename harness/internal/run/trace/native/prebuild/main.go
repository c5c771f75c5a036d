// Command prebuild compiles the tracer into the tree of a release.
package main

import (
	"log"
	"os"

	"github.com/gpusoak/gpusoak/harness/internal/run/trace/native"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: prebuild PREFIX, where PREFIX/bin is to hold gpusoak")
	}
	for _, library := range native.Libraries() {
		if err := library.Prebuild(os.Args[1]); err != nil {
			log.Fatal(err)
		}
	}
}

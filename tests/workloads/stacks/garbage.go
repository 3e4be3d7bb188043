// Allocates in several goroutines, so that the collector and the scheduler run too.
package main

import (
	"sync"
	"time"
)

type tree struct{ left, right *tree }

//go:noinline
func grow(depth int) *tree {
	if depth == 0 {
		return &tree{}
	}
	return &tree{grow(depth - 1), grow(depth - 1)}
}

func main() {
	var group sync.WaitGroup
	for i := 0; i < 4; i++ {
		group.Add(1)
		go func() {
			defer group.Done()
			for started := time.Now(); time.Since(started) < 500*time.Millisecond; {
				grow(14)
			}
		}()
	}
	group.Wait()
}

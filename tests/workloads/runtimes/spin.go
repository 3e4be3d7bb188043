// Spins in a method.
package main

import "time"

type pot struct{ level uint32 }

//go:noinline
func (p *pot) stir() {
	for turn := uint32(0); turn < 100000; turn++ {
		p.level = p.level*7 + turn
	}
}

func main() {
	var p pot
	for started := time.Now(); time.Since(started) < 300*time.Millisecond; {
		p.stir()
	}
}

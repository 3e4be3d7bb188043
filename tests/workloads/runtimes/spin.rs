// Spins in a method of a generic type's trait.
use std::time::{Duration, Instant};

trait Stir {
    fn stir(&mut self);
}

struct Pot<T>(T);

impl Stir for Pot<u32> {
    #[inline(never)]
    fn stir(&mut self) {
        for turn in 0..100_000 {
            unsafe { std::ptr::write_volatile(&mut self.0, turn) };
        }
    }
}

fn main() {
    let started = Instant::now();
    let mut pot = Pot(0u32);
    while started.elapsed() < Duration::from_millis(300) {
        pot.stir();
    }
}

// Spins in stir().
let level = 0;

function stir() {
  for (let turn = 0; turn < 100000; turn++) level = (level * 7 + turn) & 0xffff;
}

for (const end = Date.now() + 500; Date.now() < end; ) stir();

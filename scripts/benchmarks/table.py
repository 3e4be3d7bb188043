"""One line of the results, and its verdict."""

from dataclasses import dataclass

HEADER = "| measure | peer | ours | peer's | ratio | target | met |\n|---|---|--:|--:|--:|---|---|"

# Figures are kept in seconds, bytes and fractions, and shown in these units.
UNITS = {"ms": 1e-3, "µs": 1e-6, "ns": 1e-9, "MB": 1e6, "kB": 1e3, "%": 1e-2}


@dataclass
class Row:
    measure: str
    unit: str
    ours: float
    peer_name: str = ""
    peer: float | None = None
    max_ratio: float | None = None
    # A limit on ours, or on its excess over the peer's if there is one.
    under: float | None = None

    def met(self) -> bool | None:
        peer = self.peer or 0.0
        if self.max_ratio is not None:
            return peer > 0 and self.ours <= self.max_ratio * peer
        if self.under is not None:
            return self.ours - peer < self.under
        return None

    def _figure(self, value: float | None) -> str:
        if value is None:
            return ""
        scaled = value / UNITS[self.unit]
        return f"{scaled:,.0f} {self.unit}" if abs(scaled) >= 100 else f"{scaled:.3g} {self.unit}"

    def _target(self) -> str:
        if self.max_ratio is not None:
            return f"at most {self.max_ratio:g}x"
        if self.under is not None:
            return f"under {self._figure(self.under)}{'' if self.peer is None else ' more'}"
        return ""

    def markdown(self) -> str:
        ratio = f"{self.ours / self.peer:.3f}x" if self.peer else ""
        verdict = {True: "yes", False: "NO", None: ""}[self.met()]
        figures = [self._figure(self.ours), self._figure(self.peer), ratio]
        return f"| {' | '.join([self.measure, self.peer_name, *figures, self._target(), verdict])} |"

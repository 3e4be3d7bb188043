// The page's data, and its figures as text. Names reach the page only through textContent.
const data = JSON.parse(document.getElementById("data").textContent);
const stepCount = data.starts.length;
const byId = (id) => document.getElementById(id);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const hint = (text) => element("p", { className: "hint", textContent: text });

// A range is the steps from `first` to `last`, both included.
function sumOver(range, valueOf) {
  let sum = 0;
  for (let step = range.first; step <= range.last; step++) sum += valueOf(step);
  return sum;
}

const ratio = (dividend, divisor) => (divisor > 0 ? dividend / divisor : null);

// A figure that is too small for its decimals still shows that it is not zero.
function numberText(value, decimals = 1) {
  if (value === null) return "-";
  return value > 0 && value < 0.5 / 10 ** decimals ? value.toPrecision(1) : value.toFixed(decimals);
}

const mhzText = (mhz) => (mhz !== null && data.freqIsEstimate ? "~" : "") + numberText(mhz, 0);
const percentText = (part, whole) => numberText(ratio(100 * part, whole)) + (whole > 0 ? "%" : "");

function durationText(ns) {
  const units = [[3600e9, "h"], [60e9, "min"], [1e9, "s"], [1e6, "ms"], [1e3, "us"]];
  const [size, unit] = units.find(([least]) => ns >= (least > 1e9 ? 2 : 1) * least) ?? [1, "ns"];
  const value = ns / size;
  return ns === 0 ? "0" : `${value < 100 ? value.toPrecision(3) : value.toFixed(0)} ${unit}`;
}

const dateAt = (seconds) => new Date(data.originMs + 1000 * seconds);

// In the reader's time zone.
function clockText(seconds, withDay = false) {
  const day = withDay ? { year: "numeric", month: "2-digit", day: "2-digit" } : {};
  const time = { hour: "2-digit", minute: "2-digit", second: "2-digit" };
  const fraction = data.isThinned ? {} : { fractionalSecondDigits: 2 };
  // Swedish is the locale that writes dates as ISO 8601 does.
  return dateAt(seconds).toLocaleString("sv", { ...day, ...time, ...fraction }).replace(",", ".");
}

function zoneText() {
  const format = new Intl.DateTimeFormat("en", { timeZoneName: "short" });
  return format.formatToParts(dateAt(0)).find((part) => part.type === "timeZoneName").value;
}

// `stops` are colours as [red, green, blue], spread evenly over shares from 0 to 1.
function blend(stops, share) {
  const place = Math.min(Math.max(share, 0), 1) * (stops.length - 1);
  const below = Math.min(Math.floor(place), stops.length - 2);
  const mix = (value, i) => Math.round(value + (stops[below + 1][i] - value) * (place - below));
  return stops[below].map(mix);
}

function colourScale(stops, lowText, highText) {
  const scale = element("i", { className: "scale" });
  scale.style.background = `linear-gradient(to right, ${stops.map((stop) => `rgb(${stop})`)})`;
  return [lowText, scale, highText];
}

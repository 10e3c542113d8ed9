// Numbers, colours and elements. Users' text reaches the page only as text nodes, never as markup,
// and none of it is given to Plotly, which reads tags in its labels.

const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

const count = (value) => value.toLocaleString("en-US");
const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);

// With enough digits to tell it from `other`.
function amount(value, other = 0) {
  if (value === null) return "none";
  const size = Math.abs(value);
  const needed = Math.ceil(Math.log10(size / Math.abs(value - other))) + 1;
  const digits = Math.min(Math.max(needed < 12 ? needed : 0, size >= 1000 ? 4 : 3), 10);
  if (size && (size < 1e-4 || size >= 1e12)) return value.toExponential(digits - 1);
  return value.toLocaleString("en-US", { maximumSignificantDigits: digits });
}

// No red, which is for drift.
const COLOURS = ["#4c94ff", "#1fc7b0", "#f7a823", "#a98bfa", "#84cc16", "#e879f9", "#38c8f0", "#c99a6b"];
const colourOf = (id) => COLOURS[id] ?? `hsl(${30 + ((id * 173) % 280)}, 68%, ${60 + (id % 3) * 6}%)`;
const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

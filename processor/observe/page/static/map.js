// Recent records, centroids and their trails.

let frame = null; // the plane's number, the axes' ranges, which stay while they fit, and any zoom

const columns = (places) => ({ x: places.map(([x]) => x), y: places.map(([, y]) => y) });

// Holds all trails, and all dots but the wild ones.
function extent(dots, trails) {
  const sorted = [...dots].sort((a, b) => a - b);
  const bulk = [...trails, ...sorted.slice(sorted.length * 0.02, Math.ceil(sorted.length * 0.98))];
  const [low, high] = [Math.min(...bulk), Math.max(...bulk)];
  const tame = [low, high, ...sorted.filter((value) => Math.abs(2 * value - low - high) <= 5 * (high - low))];
  return [Math.min(...tame), Math.max(...tame)];
}

function steadyRange(old, [low, high]) {
  if (old && old[0] <= low && high <= old[1] && high - low > 0.6 * (old[1] - old[0])) return old;
  const margin = 0.08 * (high - low) || 0.1 * Math.abs(high) || 1;
  return [low - margin, high + margin];
}

function badge(id, [x, y]) {
  const leader = { ax: 20, ay: -26, standoff: 6, arrowhead: 0, arrowwidth: 1, arrowcolor: themed("soft") };
  const font = { size: 12, weight: 700, color: "#0b0f19" };
  return { x, y, text: String(id), font, bgcolor: colourOf(id), bordercolor: themed("card"), borderpad: 2, width: id < 10 ? 14 : null, ...leader };
}

// Each cluster's id, or nothing where it would be written over another.
function spacedLabels(trails) {
  const { clientWidth, clientHeight } = byId("map");
  const taken = [];
  return trails.map(({ id, places }) => {
    const x = (places.at(-1)[0] * clientWidth) / (frame.x[1] - frame.x[0]);
    const y = (places.at(-1)[1] * clientHeight) / (frame.y[1] - frame.y[0]);
    if (taken.some((other) => Math.abs(other.x - x) < 20 && Math.abs(other.y - y) < 14)) return "";
    taken.push({ x, y });
    return String(id);
  });
}

function drawMap({ model }, chosen) {
  const { number, titles, features, isInRealUnits, dots, trails } = model.map;
  const heads = trails.map(({ places }) => places.at(-1));
  const old = frame?.number === number ? frame : {};
  const range = (side) => steadyRange(old[side], extent(columns(dots.places)[side], columns(trails.flatMap(({ places }) => places))[side]));
  frame = { number, x: range("x"), y: range("y"), zoom: old.zoom };

  const drifting = new Set(model.episodes.filter(({ end }) => !end).flatMap(({ devices }) => devices));
  const ringed = dots.places.filter((_, at) => drifting.has(dots.devices[at]));
  const isFaded = (id) => chosen !== null && id !== chosen;
  const strength = (id, usual) => (isFaded(id) ? 0.1 : usual);
  const isCrowded = trails.length > 24;
  // A null place breaks the line, so that one trace holds any number of trails.
  const paths = trails.filter(({ id }) => !isFaded(id)).flatMap(({ places }) => [...places, [null, null]]);
  const traces = [
    {
      ...columns(dots.places),
      mode: "markers",
      marker: { size: isCrowded ? 4 : 5.5, color: dots.ids.map(colourOf), opacity: dots.ids.map((id) => strength(id, isCrowded ? 0.7 : 0.55)), line: { width: 0 } },
      customdata: dots.ids.map((_, at) => at),
      hoverinfo: "none",
    },
    {
      ...columns(ringed),
      mode: "markers",
      marker: { size: 10, symbol: "circle-open", color: themed("drift"), line: { width: 1.5 } },
      hoverinfo: "skip",
    },
    {
      ...columns(paths),
      mode: "lines",
      line: { color: themed("ink"), width: isCrowded ? 1 : 2 },
      opacity: 0.75,
      hoverinfo: "skip",
    },
    {
      ...columns(heads),
      mode: isCrowded && chosen === null ? "markers+text" : "markers",
      text: spacedLabels(trails),
      textposition: "top right",
      textfont: { size: 9, weight: 600, color: themed("ink"), shadow: `0 0 2px ${themed("card")}, 0 0 3px ${themed("card")}` },
      marker: {
        size: isCrowded ? 7 : 10,
        color: trails.map(({ id }) => colourOf(id)),
        opacity: trails.map(({ id }) => strength(id, 1)),
        line: { color: themed("ink"), width: isCrowded ? 1 : 2 },
      },
      hoverinfo: "none",
    },
  ];

  // Set off from its centroid, a badge does not hide a short trail.
  const annotations = trails
    .filter(({ id }) => id === chosen || (chosen === null && !isCrowded))
    .map(({ id, places }) => badge(id, places.at(-1)));

  byId("x-title").textContent = isInRealUnits ? titles[0] : `${titles[0]} →`;
  byId("y-title").textContent = isInRealUnits ? titles[1] : `${titles[1]} →`;
  byId("map-note").textContent = [
    dots.ids.length ? `${counted(dots.ids.length, "recent record")}, and the centroids with their trails.` : "The centroids with their trails.",
    model.drift ? "" : "Records are not kept with --baseline off.",
    isInRealUnits ? "" : `Projected from ${count(features)} features.`,
    ringed.length ? "Rings mark drifting devices." : "",
  ].join(" ");

  const side = (name, more) => axis({ range: [...(frame.zoom ?? frame)[name]], nticks: 8, showticklabels: isInRealUnits, ...more });
  return plot("map", traces, {
    xaxis: side("x"),
    yaxis: side("y", { visible: features > 1 }),
    margin: { l: 4, r: 4, t: 4, b: 4 },
    annotations,
    hovermode: "closest",
    // On a touch screen, a drag has to scroll the page.
    dragmode: matchMedia("(pointer: fine)").matches && "zoom",
  });
}

// Plotly's own way back from a zoom leads to its first ranges, which the clusters may have left.
function listenToMap(map, describe, redraw) {
  map.on("plotly_hover", ({ points }) => Object.assign(byId("pointed"), { hidden: false, textContent: describe(points[0]) }));
  map.on("plotly_unhover", () => (byId("pointed").hidden = true));
  map.on("plotly_relayout", (change) => {
    if (!("xaxis.range[0]" in change || "yaxis.range[0]" in change)) return;
    frame.zoom = { x: [...map.layout.xaxis.range], y: [...map.layout.yaxis.range] };
  });
  map.on("plotly_doubleclick", () => {
    frame.zoom = null;
    redraw();
  });
}

function describePoint({ model }, { customdata: dot, pointIndex }) {
  const { ids, devices } = model.map.dots;
  if (dot === undefined) return `Centroid ${model.map.trails[pointIndex].id}`;
  return `${devices[dot] || "A record"} in cluster ${ids[dot]}`;
}

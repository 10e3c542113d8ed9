// The cost chart and the drift timeline, and what they share with the map.

const MAX_LANES = 4;

function plot(id, traces, layout) {
  const common = {
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font: { family: getComputedStyle(document.body).fontFamily, size: 11, color: themed("soft") },
    hoverlabel: { bgcolor: themed("ink"), bordercolor: themed("ink"), font: { color: themed("card") } },
    margin: { l: 44, r: 8, t: 6, b: 22 },
    showlegend: false,
    dragmode: false,
  };
  const config = { displayModeBar: false, responsive: true, showTips: false, doubleClick: false };
  return Plotly.react(id, traces, { ...common, ...layout }, config);
}

const axis = (more) => ({ gridcolor: themed("line"), zeroline: false, automargin: true, nticks: 5, ticklabelstandoff: 4, ...more });

// Plotly knows no time zones, so it is given the local time as if that were UTC.
function position(at, isLive) {
  if (!isLive) return at;
  return new Date(at * 1000 - new Date(at * 1000).getTimezoneOffset() * 60000).toISOString().slice(0, -1);
}

function along({ isLive, model }) {
  const [start, stop] = model.timeline.range;
  const range = [start, Math.max(stop, start + 1)].map((at) => position(at, isLive));
  const tickformat = stop - start < 600 ? "%H:%M:%S" : "%H:%M";
  const kind = isLive ? { type: "date", tickformat, hoverformat: "%e %b %H:%M:%S" } : { hoverformat: ",d" };
  return axis({ range, showgrid: false, fixedrange: true, tickangle: 0, ...kind });
}

// On a linear axis one wild stretch would flatten all the rest.
function upward(points, least, more) {
  const values = points.map(([, value]) => value).filter((value) => value > 0).sort((a, b) => a - b);
  const isWide = values.at(-1) > 30 * values[values.length >> 2];
  const kind = isWide
    ? { type: "log", dtick: Math.ceil(Math.log10(values.at(-1) / values[0]) / 4) }
    : { type: "linear", range: [0, Math.max(least, 1.15 * (values.at(-1) ?? 1))] };
  return axis({ fixedrange: true, ...kind, ...more });
}

function curve(points, isLive, colour, more) {
  return {
    x: points.map(([at]) => position(at, isLive)),
    y: points.map(([, value]) => value),
    mode: points.length > 1 ? "lines" : "markers",
    line: { color: colour, width: 1.8 },
    hovertemplate: "%{y:.3~g}<extra></extra>",
    ...more,
  };
}

function drawCost(content) {
  const { isLive, model } = content;
  const { costs } = model.timeline;
  byId("cost-note").textContent = `Mean squared distance to the centroid (for cosine, 1 − cos), by ${isLive ? "time" : "record number"}.`;
  const area = { fill: "tozeroy", fillcolor: `${themed("accent")}22` };
  const layout = { xaxis: along(content), yaxis: upward(costs, 0), hovermode: "x" };
  return plot("cost", [curve(costs, isLive, themed("accent"), area)], layout);
}

function drawDrift(content) {
  const { isLive, model } = content;
  const { ratios, learning, range } = model.timeline;
  byId("drift").hidden = !model.drift;
  byId("drift-note").textContent = model.drift
    ? "Cost against the baseline's clusters (1× is usual), and the episodes."
    : "Drift is not watched for with --baseline off.";
  if (!model.drift) return null;

  const band = (start, stop, fillcolor, more) => {
    const [x0, x1] = [start, stop].map((at) => position(at, isLive));
    return { type: "rect", x0, x1, yref: "paper", y0: 0, y1: 1, fillcolor, line: { width: 0 }, layer: "below", ...more };
  };
  const label = (text, start, stop, color, textposition) => {
    const fits = stop - start > (text.length / 60) * (range[1] - range[0]);
    return { text: fits ? text : "", textposition, font: { size: 10, color } };
  };
  const shapes = learning.map(([start, stop]) =>
    band(start, stop, `${themed("soft")}1c`, { label: label("baseline", start, stop, themed("soft"), "top center") }));

  const bars = laidOut(model.episodes, range);
  const height = 0.1;
  for (const { episode, start, stop, lane } of bars) {
    const text = label(`#${episode.number}`, start, stop, themed("card"), "middle center");
    const place = { y0: lane * height, y1: (lane + 0.88) * height, layer: "above", label: text };
    shapes.push(band(start, stop, `${themed("drift")}12`));
    shapes.push(band(start, stop, themed(episode.end ? "soft" : "drift"), place));
  }
  const floor = height * Math.max(0, ...bars.map(({ lane }) => lane + 1.3));
  const yaxis = upward(ratios, 2, { ticksuffix: "×", domain: [floor, 1] });
  const xaxis = { ...along(content), anchor: "free", position: 0 };
  return plot("drift", [curve(ratios, isLive, themed("ink"))], { xaxis, yaxis, shapes, hovermode: "x" });
}

// Episodes that overlap get lanes of their own. The shortest is still wide enough to see.
function laidOut(episodes, [first, last]) {
  const least = (last - first) / 150;
  const ends = [];
  return episodes
    .filter(({ end }) => !end || end.at > first)
    .sort((a, b) => a.number - b.number)
    .map((episode) => {
      const start = Math.max(first, Math.min(episode.start.at, last - least));
      const stop = Math.max(episode.end?.at ?? last, start + least);
      const free = ends.findIndex((end) => end < start);
      const lane = free >= 0 ? free : Math.min(ends.length, MAX_LANES - 1);
      ends[lane] = Math.max(stop, ends[lane] ?? stop);
      return { episode, start, stop, lane };
    });
}

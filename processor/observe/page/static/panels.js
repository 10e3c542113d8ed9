// The tiles, the table of clusters and the list of episodes.

const NOTABLE_GAP = 0.25; // in the units of the model's distance
const NOTABLE_SHIFT = 0.5; // in cluster radii
const SIGNALS = {
  cost: "Values have moved from the baseline",
  device: "A device has moved from the baseline",
  missing: "Values are missing",
  stuck: "Values are stuck",
  outliers: "More records are outliers",
  shares: "The clusters' shares have changed",
};

function bar(share) {
  const filled = element("i", "");
  filled.style.width = `${100 * share}%`;
  return element("div", "bar", filled);
}

function drawTiles({ isLive, lag, model }) {
  const tile = (name, value, note, tone = "") =>
    element("div", `card ${tone}`, element("small", "", name), element("b", "", value), element("small", "name", note));
  const { drift, episodes } = model;
  const open = episodes.filter(({ end }) => !end);
  const devices = [...new Set(open.flatMap((episode) => episode.devices))];
  const isArmed = drift?.progress >= 1;
  const tiles = [
    tile("Records", count(model.records), isLive ? `${count(lag)} waiting` : "labelled"),
    tile("Clusters", count(model.clusters.length), `in ${counted(model.map.features, "feature")}`),
  ];
  if (!drift) {
    tiles.push(tile("Baseline", "Off", "--baseline off"), tile("Drift", "Not watched", "needs a baseline"));
  } else {
    const soFar = `${counted(drift.started, "episode")} in all`;
    tiles.push(
      tile("Baseline", `${Math.floor(100 * drift.progress)}%`, isArmed ? "learned" : bar(drift.progress)),
      open.length
        ? tile("Drift", `${open.length} open`, devices.join(", ") || soFar, "drift")
        : tile("Drift", isArmed ? "None open" : "Not yet", isArmed ? soFar : "waits for the baseline", isArmed ? "good" : ""),
    );
  }
  byId("tiles").replaceChildren(...tiles);
}

function trait({ name, value, overall, gap, isShare }) {
  const shown = isShare ? percent : amount;
  const heading = element("small", "name", name);
  heading.title = name;
  const arrow = Math.abs(gap) >= NOTABLE_GAP && element("span", "arrow", gap > 0 ? "▲" : "▼");
  const usual = element("small", "", `vs ${shown(overall, value)}`);
  return element("div", "", heading, element("b", "", shown(value, overall)), arrow, Math.abs(gap) > 1e-9 && usual);
}

function drawClusters({ model }, chosen) {
  const largest = Math.max(...model.clusters.map(({ share }) => share)) || 1;
  const focused = document.activeElement.closest("tr")?.dataset.id;
  const rows = model.clusters.map(({ id, name, records, share, shift, devices, traits }) => {
    const size = element(
      "div",
      "",
      name && element("div", "name", element("b", "", name)),
      element("b", "", percent(share)),
      ` · ${count(records)}`,
      bar(share / largest),
      shift >= NOTABLE_SHIFT && element("small", "", `${shift.toFixed(1)} radii from baseline`),
      devices.length && element("small", "name", `from ${devices.join(", ")}`),
    );
    const badge = element("button", "badge", String(id));
    badge.ariaPressed = id === chosen;
    const row = element("tr", id === chosen ? "chosen" : "", element("th", "", badge, size), element("td", "", ...traits.map(trait)));
    row.dataset.id = id;
    row.style.setProperty("--colour", colourOf(id));
    return row;
  });
  byId("clusters").replaceChildren(...rows);
  rows.find((row) => row.dataset.id === focused)?.querySelector("button").focus({ preventScroll: true });
}

function change({ feature, cluster, before, after, spread_before, spread_after }, signal, shareNames) {
  const isRate = ["missing", "stuck", "shares"].includes(signal);
  const isShare = isRate || shareNames.includes(feature);
  const value = (mean, other, spread) =>
    isShare ? [percent(mean)] : [amount(mean, other), spread >= 0 && element("small", "", ` ± ${amount(spread)}`)];
  const name = `${feature ?? `cluster ${cluster}`}${isRate && feature ? ` ${signal}` : ""}: `;
  return element("div", "", name, ...value(before, after, spread_before), " → ", element("b", "", ...value(after, before, spread_after)));
}

function drawEpisodes({ model }) {
  const when = ({ records, time }) => {
    const date = time && new Date(time * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
    return `record ${count(records)}${date ? ` (${date})` : ""}`;
  };
  const items = model.episodes.map(({ number, signal, start, end, clusters, devices, changes }) => {
    const state = element("span", end ? "pill" : "pill drift", end ? "Ended" : "Open");
    const chips = [
      ...devices.map((name) => element("span", end ? "" : "drift", name)),
      ...clusters.map((id) => element("span", "", `cluster ${id}`)),
    ];
    return element(
      "li",
      "",
      element("h3", "", `#${number} ${SIGNALS[signal] ?? signal}`, state),
      ...changes.map((each) => change(each, signal, model.shareNames)),
      chips.length && element("div", "chips", ...chips),
      element("small", "", end ? `From ${when(start)} to ${when(end)}` : `Since ${when(start)}`),
    );
  });
  byId("episodes").replaceChildren(...items);
  let note = "What changed, in the input's units, and on which devices.";
  if (!items.length) note = model.drift?.progress < 1 ? "None can start before the baseline is learned." : "None.";
  byId("episodes-note").textContent = note;
}

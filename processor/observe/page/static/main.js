// Draws a file's content once, and the service's again and again.

const REFRESH_MS = 1000;
const PATIENCE_MS = 15000;

let content = null;
let chosen = null; // the id of the cluster that is picked out on the map

function showStatus(text, tone, troubles) {
  Object.assign(byId("status"), { textContent: text, className: `pill ${tone}` });
  // A screen reader would announce them again at each refresh.
  if (byId("troubles").textContent === troubles.join("")) return;
  byId("troubles").replaceChildren(...troubles.map((trouble) => element("p", "", trouble)));
}

async function draw() {
  const { source, isLive, isReady, troubles, model } = content;
  document.title = `${source} · streammeans`;
  byId("source").textContent = source;
  byId("waiting").hidden = Boolean(model);
  Object.assign(document.querySelector("main"), { hidden: !model, className: "" });
  if (model) {
    if (!model.clusters.some(({ id }) => id === chosen)) chosen = null;
    drawTiles(content);
    // A click is lost if its row is replaced between the press and the release.
    if (!byId("clusters").matches(":active")) drawClusters(content, chosen);
    drawEpisodes(content);
    const isFirst = !frame;
    const [, , map] = await Promise.all([drawCost(content), drawDrift(content), drawMap(content, chosen)]);
    if (isFirst) listenToMap(map, (point) => describePoint(content, point), () => drawMap(content, chosen));
  }
  if (!isLive) showStatus("Report", "", troubles);
  else if (troubles.length) showStatus("Needs attention", "warn", troubles);
  else showStatus(isReady ? "Live" : "Not ready", isReady ? "good" : "warn", []);
}

async function fetchContent() {
  try {
    const reply = await fetch("page.json", { signal: AbortSignal.timeout(PATIENCE_MS) });
    return await reply.json();
  } catch {
    return null;
  }
}

async function refresh() {
  try {
    if (document.hidden && content) return;
    const fresh = await fetchContent();
    if (fresh) {
      content = fresh;
      await draw();
    } else {
      showStatus("Offline", "warn", ["The service does not answer. This is the last that it sent."]);
      document.querySelector("main").className = "stale";
    }
  } finally {
    setTimeout(refresh, REFRESH_MS);
  }
}

byId("clusters").addEventListener("click", ({ target }) => {
  const row = target.closest("tr");
  if (!row) return; // a drag from one row to another
  const id = Number(row.dataset.id);
  chosen = id === chosen ? null : id;
  drawClusters(content, chosen);
  drawMap(content, chosen);
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => content && draw());

if (byId("content").textContent) {
  content = JSON.parse(byId("content").textContent);
  draw();
} else {
  refresh();
}

// One Plotly chart in a card. See chart.py for what it accepts.

const TEMPLATES = new Set(["hovertemplate", "texttemplate"]);
const CONFIG = { displayModeBar: false, doubleClick: "autosize", showTips: false };
let library;

// Gives undefined if the server cannot be reached, and tries again at the next call.
function loadPlotly(name) {
  library ??= new Promise((resolve) => {
    const script = Object.assign(document.createElement("script"), { src: new URL(name, import.meta.url) });
    script.onload = () => resolve(window.Plotly);
    script.onerror = () => {
      library = undefined;
      resolve(undefined);
    };
    document.head.append(script);
  });
  return library;
}

// A copy with the theme's colours filled in and all text escaped, since Plotly reads labels as HTML.
function prepared(value, theme) {
  if (typeof value === "string") {
    const colour = /^var\((--st-[\w-]+-color)\)$/.exec(value);
    return colour ? theme(colour[1]) : value.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll("\n", "<br>");
  }
  if (Array.isArray(value)) return value.map((item) => prepared(item, theme));
  if (value === null || typeof value !== "object") return value;
  const entries = Object.entries(value).map(([key, item]) => [key, TEMPLATES.has(key) ? item : prepared(item, theme)]);
  return Object.fromEntries(entries);
}

// A trace may give `spans` for its x and y: level bars, as the tenths of a second from each edge to the next.
// Hundreds of them are sent every second, and this is a quarter of the size.
function unpackSpans(trace) {
  let tenths = 0;
  const edges = trace.spans.tenths.map((step) => (tenths += step) / 10);
  trace.x = [null, ...edges.flatMap((t, index) => (index % 2 ? [t, null] : [t]))];
  trace.y = trace.x.map(() => trace.spans.y);
}

// Line time becomes dates from 1970 on, given as text so that the browser's time zone cannot shift them.
function useLineTime(traces, layout) {
  const date = (t) => (t === null ? null : new Date(t * 1000).toISOString().slice(0, -1));
  for (const trace of traces) trace.x &&= trace.x.map(date);
  for (const mark of [...(layout.shapes ?? []), ...(layout.annotations ?? [])]) {
    if ((mark.xref ?? "x") !== "x") continue;
    for (const key of ["x", "x0", "x1"]) if (key in mark) mark[key] = date(mark[key]);
  }
  Object.assign(layout.xaxis, {
    type: "date",
    range: layout.xaxis.range?.map(date),
    tickangle: 0,
    hoverformat: "day %-j %H:%M:%S",
    tickformatstops: [
      { dtickrange: [null, 59e3], value: "%H:%M:%S" },
      { dtickrange: [59e3, 216e5], value: "%H:%M" },
      { dtickrange: [216e5, null], value: "day %-j %H:%M" },
    ],
  });
}

function template(theme) {
  const [ink, grey, rule, paper] = ["text", "gray", "border", "secondary-background"].map((n) => theme(`--st-${n}-color`));
  const axis = { automargin: true, zeroline: false, linecolor: rule, title: { standoff: 4, font: { size: 11 } } };
  const gridcolor = "rgba(128, 136, 146, 0.18)";
  return {
    layout: {
      font: { family: theme("--st-font"), size: 11, color: grey },
      colorway: theme("--st-chart-categorical-colors").split(","),
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      margin: { l: 30, r: 10, t: 6, b: 22 },
      xaxis: { ...axis, gridcolor, showline: true, spikethickness: 1, spikecolor: grey },
      yaxis: { ...axis, gridcolor, ticklabelstandoff: 4 },
      legend: { orientation: "h", xref: "container", x: 0, yref: "container", y: 0, yanchor: "bottom", tracegroupgap: 0 },
      hoverlabel: { bgcolor: paper, bordercolor: rule, font: { color: ink, size: 12 }, namelength: -1 },
    },
  };
}

function legendEntry([symbol, colour, name]) {
  const entry = Object.assign(document.createElement("span"), { textContent: name });
  entry.dataset.symbol = symbol;
  entry.style.setProperty("--mark", colour);
  return entry;
}

export default function (root, click) {
  root.innerHTML = `<figure class="card chart"><figcaption><h2></h2><span class="quiet"></span><p class="legend"></p></figcaption>
    <div class="plot" role="img"></div><p class="empty"></p></figure>`;
  const [card, title, note, plot, empty] = ["figure", "h2", "span", ".plot", ".empty"].map((s) => root.querySelector(s));
  const legend = root.querySelector(".legend");
  let figure, Plotly, dragging, listening;
  let zoom = {}; // Plotly's own `uirevision` gives way whenever the server moves a range, as a live chart does

  function noteZoom(change) {
    const keys = Object.keys(change);
    for (const key of keys) {
      const axis = /^([xy]axis\d*)\.range/.exec(key)?.[1];
      if (axis) zoom[axis] = [...plot.layout[axis].range];
    }
    if (keys.some((key) => key.endsWith(".autorange"))) zoom = {};
    dispatchEvent(new CustomEvent("beltwatch-zoom", { detail: { group: figure.layout.meta, range: zoom.xaxis } }));
    setTimeout(draw);
  }

  function followZoom({ detail }) {
    if (!detail.group || detail.group !== figure?.layout.meta) return;
    zoom = detail.range ? { ...zoom, xaxis: detail.range } : {};
    setTimeout(draw);
  }
  addEventListener("beltwatch-zoom", followZoom);

  async function draw() {
    if (!figure?.traces.length) return;
    Plotly ??= await loadPlotly(figure.library);
    note.textContent = note.title = Plotly ? figure.note : "The chart could not be loaded. Reload the page.";
    if (!Plotly || dragging || !root.isConnected || !plot.clientWidth || !plot.clientHeight) return;
    const style = getComputedStyle(root);
    const theme = (name) => style.getPropertyValue(name).trim();
    const [traces, layout] = prepared([figure.traces, figure.layout], theme);
    traces.filter((trace) => trace.spans).forEach(unpackSpans);
    if (layout.xaxis?.type === "line time") useLineTime(traces, layout);
    for (const [axis, range] of Object.entries(zoom)) layout[axis] = { ...layout[axis], range: [...range], autorange: false };
    layout.legend = { uirevision: "kept", ...layout.legend };
    const size = { width: plot.clientWidth, height: plot.clientHeight };
    Plotly.react(plot, traces, { template: template(theme), ...layout, ...size }, CONFIG);
    if (listening) return;
    listening = true;
    plot.on("plotly_relayout", noteZoom);
    plot.on("plotly_click", ({ points }) => typeof points[0]?.customdata === "string" && click(points[0].customdata));
  }

  plot.onpointerdown = () => {
    dragging = true; // a redraw would cancel the drag
    const released = new AbortController();
    const release = () => {
      released.abort();
      dragging = false;
    };
    for (const name of ["pointerup", "pointercancel"]) addEventListener(name, release, { signal: released.signal });
  };
  const resizing = new ResizeObserver(draw);
  resizing.observe(plot);

  return {
    update(next) {
      if (!next.traces.length || next.layout.uirevision !== figure?.layout.uirevision) zoom = {};
      figure = next;
      card.style.height = figure.height ? `${figure.height}px` : "100%";
      title.textContent = figure.title;
      note.textContent = note.title = figure.note;
      empty.textContent = figure.empty;
      plot.ariaLabel = `${figure.title}. ${figure.note}`;
      plot.hidden = !figure.traces.length;
      empty.hidden = !plot.hidden;
      legend.hidden = plot.hidden || !figure.legend.length;
      legend.replaceChildren(...figure.legend.map(legendEntry));
      draw();
    },
    remove() {
      resizing.disconnect();
      removeEventListener("beltwatch-zoom", followZoom);
      Plotly?.purge(plot);
    },
  };
}

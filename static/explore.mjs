// Opens a chart in Plotly, to zoom, read exact values and save a picture.

let library;

function loadPlotly() {
  library ??= new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), { onload: resolve, onerror: reject });
    script.src = document.documentElement.dataset.plotly;
    document.head.append(script);
  });
  return library;
}

// Plotly reads some tags in its labels.
const asText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function element(name, parent, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(name), properties));
}

export async function explore({ title, axes, series }) {
  const dialog = element("dialog", document.body, { className: "explore", ariaLabel: title });
  const header = element("header", dialog);
  element("h2", header, { textContent: title });
  element("button", header, { textContent: "Close", onclick: () => dialog.close() });
  const plot = element("div", dialog, { textContent: "Loading…" });
  dialog.onclose = () => {
    window.Plotly?.purge(plot);
    dialog.remove();
  };
  dialog.showModal();
  try {
    await loadPlotly();
  } catch {
    library = undefined;
    plot.textContent = "Plotly could not be downloaded. Check your connection and try again.";
    return;
  }
  const colourOf = (className) => getComputedStyle(element("i", plot, { className: `ink ${className}` })).color;
  const traces = series.map(({ name, colour, mode, stroke, points }) => ({
    name: asText(name),
    x: points.map(([x]) => x),
    y: points.map(([, y]) => y),
    mode: { points: "markers", dots: "lines+markers" }[mode] ?? "lines",
    line: { color: colourOf(colour), dash: { dashed: "dash", dotted: "dot" }[stroke] ?? "solid" },
  }));
  const [xaxis, yaxis] = axes.map(({ label, log, shares, ticks }) => ({
    title: { text: asText(label), standoff: 12 },
    // Plotly's own ticks on a logarithmic axis run together.
    ...(log && { tickvals: ticks }),
    type: log ? "log" : "linear",
    tickformat: shares ? ".2~%" : "",
    gridcolor: "rgba(128,128,128,0.25)",
    automargin: true,
  }));
  const { color, backgroundColor, fontFamily } = getComputedStyle(dialog);
  const look = { font: { color, family: fontFamily }, paper_bgcolor: backgroundColor, plot_bgcolor: backgroundColor };
  const layout = { xaxis, yaxis, ...look, margin: { t: 40, r: 16, l: 48, b: 48 }, legend: { orientation: "h", yref: "container", y: 0, yanchor: "bottom" } };
  plot.replaceChildren();
  Plotly.newPlot(plot, traces, layout, { responsive: true, displaylogo: false, showSendToCloud: false });
}

// Turns each figure's description (the Go type document.Chart) into a uPlot when it nears
// the screen, so that a page of hundreds opens at once.
(() => {
  const charts = new Map(); // by figure
  const zooms = new Map(); // by group: the range of x in view, when zoomed

  function extent(values) {
    const known = values.filter(v => v !== null);
    if (known.length === 0) return [0, 1];
    return [known.reduce((a, b) => Math.min(a, b)), known.reduce((a, b) => Math.max(a, b))];
  }

  function xRange(spec) {
    const [min, max] = extent([...spec.at, ...spec.x.include ?? []]);
    if (min === max) return [min - 1, max + 1];
    // Markers at the ends would be cut in half by the frame.
    const margin = spec.traces.some(t => t.points) ? (max - min) * 0.03 : 0;
    return [min - margin, max + margin];
  }

  // The least height keeps a page of jitter from looking like a leak.
  function yRange(spec, dataMin, dataMax) {
    const [min, max] = extent([dataMin, dataMax, ...spec.y.include ?? []]);
    const height = Math.max((max - min) * 1.2, Math.abs(max) * 0.01, units.leastHeight(spec.y.unit));
    const low = (min + max - height) / 2;
    return [min >= 0 ? Math.max(low, -height * 0.05) : low, low + height];
  }

  function axis(spec, name, small) {
    const {unit, label} = spec[name];
    const ticks = u => {
      const room = name === "x" ? u.width / (unit === "date" ? 120 : 90) : u.height / 38;
      return units.ticks(unit, u.scales[name].min, u.scales[name].max, Math.max(room, name === "x" ? 3 : 4.5));
    };
    const labelWidth = (_, labels) => Math.max(small ? 30 : 58, ...(labels ?? []).map(l => 10 + 6.2 * l.length));
    return {
      font: overlays.font(), labelFont: overlays.font(), labelSize: 16, gap: 6,
      label: small ? null : label,
      size: name === "x" ? 22 : labelWidth,
      stroke: () => overlays.colour("muted"),
      grid: {show: name === "y" || !spec.shaded, stroke: () => overlays.colour("grid"), width: 1},
      ticks: {show: false},
      splits: u => ticks(u).values,
      values: u => ticks(u).labels,
    };
  }

  function zoom(group, range) {
    zooms.set(group, range);
    for (const chart of charts.values()) {
      if (chart.group === group) showZoom(chart);
    }
  }

  function showZoom({figure, spec, group, plot}) {
    const [min, max] = zooms.get(group) ?? xRange(spec);
    plot.setScale("x", {min, max});
    figure.querySelector("button").hidden = !zooms.get(group);
  }

  function zoomToPixels({plot, group}, a, b) {
    const range = [plot.posToVal(Math.min(a, b), "x"), plot.posToVal(Math.max(a, b), "x")];
    if (Math.abs(a - b) > 8 && range[1] - range[0] > 0.01) zoom(group, range);
  }

  function readout(u, spec) {
    const i = u.cursor.idx;
    if (i == null || u.cursor.left < 0) return "";
    const named = spec.x.unit === "elapsed" || spec.x.unit === "date" ? "" : spec.x.label + " ";
    const position = named + units.exact(spec.x.unit, spec.at[i]);
    const phase = spec.shaded && overlays.spanAt(spec.at[i]);
    const values = [...spec.traces, ...spec.layers ?? []]
      .filter(t => t.values[i] !== null)
      .map(t => `${t.label} ${units.exact(spec.y.unit, t.values[i])}`);
    return [position, phase, ...values].filter(Boolean).join(" · ");
  }

  // A trace of markers is left for overlays.annotate to draw.
  function series(trace, index) {
    const colour = () => overlays.traceColour(index, trace);
    const line = {stroke: colour, dash: overlays.traceDash(index, trace), width: trace.faint ? 1 : 1.5};
    if (trace.points) return {...line, paths: () => null, points: {show: false}};
    return {...line, points: {size: 5, space: 16, fill: colour}};
  }

  function options(chart, box) {
    const {figure, spec} = chart;
    const small = figure.parentElement.classList.contains("small");
    return {
      width: box.clientWidth, height: box.clientHeight,
      padding: [spec.shaded ? overlays.STRIP + 2 : 8, spec.x.unit === "elapsed" ? 20 : 30, 0, 0],
      legend: {show: false},
      scales: {
        x: {time: false, range: () => zooms.get(chart.group) ?? xRange(spec)},
        y: {range: (_, min, max) => yRange(spec, min, max)},
      },
      axes: [axis(spec, "x", small), axis(spec, "y", small)],
      series: [{}, ...spec.traces.map(series)],
      cursor: {
        y: false, drag: {x: true, y: false, setScale: false},
        // Only the cursor travels through uPlot. Zoom must also reach charts that are not drawn yet.
        sync: {key: spec.group, filters: {pub: type => type === "mousemove"}},
      },
      hooks: {
        drawClear: [u => spec.shaded && overlays.shade(u)],
        drawAxes: [u => spec.layers && overlays.stack(u, spec)],
        draw: [u => overlays.annotate(u, spec), () => figure.classList.add("drawn")],
        setCursor: [u => { figure.querySelector(".readout").textContent = readout(u, spec); }],
        setSelect: [u => {
          zoomToPixels(chart, u.select.left, u.select.left + u.select.width);
          u.setSelect({width: 0, height: 0}, false);
        }],
      },
    };
  }

  function listen(chart) {
    const {over} = chart.plot;
    const reset = () => zoom(chart.group, null);
    chart.figure.querySelector("button").addEventListener("click", reset);
    over.addEventListener("dblclick", reset);
    // uPlot follows only the mouse.
    let touched = 0;
    over.addEventListener("pointerdown", e => { touched = e.offsetX; });
    over.addEventListener("pointerup", e => e.pointerType === "touch" && zoomToPixels(chart, touched, e.offsetX));
  }

  // A key is left out where it would only repeat the axis.
  function showKey({figure, spec}) {
    const entries = overlays.key(spec);
    const needed = entries.length > 1 || spec.traces[0].label !== spec.y.label;
    figure.querySelector(".key").replaceChildren(...needed ? entries : []);
  }

  const resizes = new ResizeObserver(entries => {
    for (const {target} of entries) {
      const {plot} = charts.get(target.parentElement);
      if (target.clientWidth && target.clientWidth !== plot.width) {
        plot.setSize({width: target.clientWidth, height: target.clientHeight});
      }
    }
  });

  function draw(figure) {
    if (charts.has(figure)) return;
    const spec = JSON.parse(figure.querySelector("script").textContent);
    const box = figure.querySelector(".plot");
    const chart = {figure, spec, group: spec.group ?? figure};
    chart.plot = new uPlot(options(chart, box), [spec.at, ...spec.traces.map(t => t.values)], box);
    charts.set(figure, chart);
    showZoom(chart);
    showKey(chart);
    listen(chart);
    resizes.observe(box);
  }

  const figures = document.querySelectorAll("figure.chart");
  const drawVisible = entries => entries.filter(e => e.isIntersecting).forEach(e => draw(e.target));
  const nearing = new IntersectionObserver(drawVisible, {rootMargin: "800px"});
  figures.forEach(figure => nearing.observe(figure));
  const isFolded = figure => figure.closest("details:not([open])");
  addEventListener("beforeprint", () => figures.forEach(figure => isFolded(figure) || draw(figure)));
  // Not every browser opens a folded panel for a link that leads into it.
  addEventListener("click", ({target}) => {
    const id = target.closest?.('a[href^="#"]')?.hash.slice(1);
    document.getElementById(id)?.closest("details")?.setAttribute("open", "");
  });
  matchMedia("screen and (prefers-color-scheme: dark)").addEventListener("change", () => charts.forEach(chart => {
    chart.plot.redraw(false, true);
    showKey(chart);
  }));
})();

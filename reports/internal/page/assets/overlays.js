// What is drawn under and over uPlot's lines: spans, guides, marks and markers.
// Each has a dash pattern, a shape or a label, so that none depends on colour.
const overlays = (() => {
  const DASHES = {trend: [7, 4], forecast: [2, 4], limit: [12, 3, 2, 3], reference: [4, 3], mark: [2, 2]};
  const TRACE_DASHES = [[], [6, 3], [2, 2], [8, 2, 2, 2], [1, 4]];
  const STRIP = 16; // pixels above the plot for the names of spans
  const MARK_ROWS = 3; // of labels, so that close marks keep theirs
  const NARROWEST_SPAN = 5; // pixels; narrower ones would only make a moiré
  const HATCH = 8; // pixels between stripes

  const colour = name => getComputedStyle(document.documentElement).getPropertyValue("--" + name).trim();
  const font = () => "11px " + getComputedStyle(document.body).fontFamily;
  const traceColour = (i, trace) => colour(trace.faint ? "reference" : "trace-" + i % 5);
  const traceDash = (i, trace) => trace.faint ? [3, 2] : TRACE_DASHES[i % 5];
  const layerColour = i => colour("layer-" + i);
  const spanColour = i => colour("span-" + i % 6);

  // The encoding is that of the Go type html.spans.
  const {names, steps} = JSON.parse(document.getElementById("spans").textContent) ?? {names: [], steps: []};
  const spans = [];
  for (let i = 0, end = 0; i < steps.length; i += 3) {
    const start = end + steps[i + 1];
    end = start + steps[i + 2];
    spans.push({index: steps[i], from: start / 10, to: end / 10});
  }
  // A name in full, then ever shorter for where there is no room.
  const labels = names.map(name => [Infinity, 4, 2, 1].map(n => [...name].slice(0, n).join("")));
  const spanAt = x => names[spans.find(s => s.from <= x && x <= s.to)?.index];

  // paint gives draw a clipped canvas in CSS pixels, with the plot's corner as its origin.
  function paint(u, headroom, draw) {
    const {ctx, bbox} = u;
    const ratio = uPlot.pxRatio;
    const width = bbox.width / ratio;
    const height = bbox.height / ratio;
    ctx.save();
    ctx.setTransform(ratio, 0, 0, ratio, bbox.left, bbox.top);
    ctx.beginPath();
    ctx.rect(0, -headroom, width, height + headroom);
    ctx.clip();
    Object.assign(ctx, {font: font(), textAlign: "left", textBaseline: "middle"});
    draw(ctx, width, height);
    ctx.restore();
  }

  function shade(u) {
    const visible = spans.filter(s => s.to > u.scales.x.min && s.from < u.scales.x.max);
    const colours = names.map((_, i) => spanColour(i));
    const ink = colour("ink");
    paint(u, STRIP, (ctx, width, height) => {
      if (visible.length * NARROWEST_SPAN > width) {
        ctx.fillStyle = colour("muted");
        ctx.fillText(`${visible.length.toLocaleString("en-US")} phases: zoom in to see them`, 0, -STRIP / 2);
        return;
      }
      for (const span of visible) {
        const left = Math.max(u.valToPos(span.from, "x"), 0);
        const room = Math.min(u.valToPos(span.to, "x"), width) - left;
        Object.assign(ctx, {fillStyle: colours[span.index], globalAlpha: 0.09});
        ctx.fillRect(left, 0, room, height);
        ctx.globalAlpha = 0.3;
        ctx.fillRect(left, -STRIP, room, STRIP - 1);
        const label = labels[span.index].find(text => ctx.measureText(text).width <= room - 2) ?? "";
        Object.assign(ctx, {fillStyle: ink, globalAlpha: 1, textAlign: "center"});
        ctx.fillText(label, left + room / 2, -STRIP / 2);
      }
    });
  }

  function path(ctx, points) {
    ctx.beginPath();
    for (const [x, y] of points) ctx.lineTo(x, y);
  }

  // The edge keeps two layers apart where their colours do not.
  function layer(ctx, index, points) {
    path(ctx, points);
    Object.assign(ctx, {fillStyle: layerColour(index)}).fill();
    line(ctx, points, colour("card"), [], 0.5);
  }

  // hatch stripes the part of a shape that lies between two x, and marks both ends.
  function hatch(ctx, points, left, right, height) {
    ctx.save();
    path(ctx, points);
    ctx.clip();
    ctx.beginPath();
    ctx.rect(left, -1, right - left, height + 2);
    ctx.clip();
    Object.assign(ctx, {strokeStyle: colour("ink"), lineWidth: 1, globalAlpha: 0.5}).setLineDash([]);
    for (let x = left - left % HATCH - height; x < right; x += HATCH) {
      ctx.moveTo(x, height);
      ctx.lineTo(x + height, 0);
    }
    ctx.stroke();
    ctx.restore();
  }

  // stack fills each layer between the sum of those before it and the sum with it.
  function stack(u, spec) {
    const edge = values => values.map((y, i) => [u.valToPos(spec.at[i], "x"), u.valToPos(y, "y")]);
    paint(u, 0, (ctx, width, height) => {
      const within = x => Math.min(Math.max(u.valToPos(x, "x"), -1), width + 1);
      let below = spec.at.map(() => 0);
      spec.layers.forEach(({values, idle}, index) => {
        const above = below.map((sum, i) => sum + (values[i] ?? 0));
        const shape = [...edge(above), ...edge(below).reverse()];
        layer(ctx, index, shape);
        for (const [from, to] of idle ?? []) hatch(ctx, shape, within(from), within(to), height);
        below = above;
      });
    });
  }

  function line(ctx, points, strokeStyle, dash, lineWidth = 1.5) {
    path(ctx, points);
    Object.assign(ctx, {strokeStyle, lineWidth}).setLineDash(dash);
    ctx.stroke();
  }

  function guide(ctx, kind, points) {
    if (kind !== "band") return line(ctx, points, colour(kind), DASHES[kind]);
    path(ctx, points);
    // Behind the traces, so that it does not tint them.
    Object.assign(ctx, {fillStyle: colour("band"), globalCompositeOperation: "destination-over"}).fill();
    ctx.globalCompositeOperation = "source-over";
  }

  const mark = (ctx, x, height) => line(ctx, [[x, 0], [x, height]], colour("ink"), DASHES.mark, 1);

  // Markers are hollow and grow with their index, so that equal values stay visible.
  function marker(ctx, index, x, y, stroke, radius) {
    const [corners, turn] = [[16, 0], [4, 0], [4, 0.5], [3, 0], [3, 0.5]][index % 5];
    const points = Array.from({length: corners + 1}, (_, i) => (i + turn) * 2 * Math.PI / corners)
      .map(angle => [x + radius * Math.sin(angle), y - radius * Math.cos(angle)]);
    line(ctx, points, stroke, [], 1.25);
  }

  function annotate(u, spec) {
    const place = (x, y) => [u.valToPos(x, "x"), u.valToPos(y, "y")];
    paint(u, 0, (ctx, width, height) => {
      for (const g of spec.guides ?? []) guide(ctx, g.kind, g.x.map((x, i) => place(x, g.y[i])));
      const free = Array(MARK_ROWS).fill(0); // where each row of labels ends
      const marks = (spec.marks ?? []).flatMap(m => m.at.map(at => ({label: m.label, x: u.valToPos(at, "x")})));
      for (const {label, x} of marks.filter(m => m.x >= 0 && m.x <= width).sort((a, b) => a.x - b.x)) {
        mark(ctx, x, height);
        const size = ctx.measureText(label).width;
        const left = x + size + 4 > width ? x - size - 4 : x + 4;
        const row = free.findIndex(end => end <= left);
        if (row < 0) continue;
        ctx.fillStyle = colour("ink");
        ctx.fillText(label, left, height - 8 - 13 * row);
        free[row] = left + size + 8;
      }
      spec.traces.forEach((trace, t) => {
        const stroke = traceColour(t, trace);
        const radius = spec.at.length > 200 ? 1.5 : 3 + 3.5 * Math.min(t % 5, 2);
        if (!trace.points) return;
        trace.values.forEach((value, i) => {
          if (value !== null) marker(ctx, t, ...place(spec.at[i], value), stroke, radius);
        });
      });
    });
  }

  // key gives a sample and a label for everything in a chart.
  function key(spec) {
    const across = [[0, 6], [22, 6]];
    const box = [[0, 1], [22, 1], [22, 11], [0, 11]];
    const entry = (label, draw) => {
      const item = document.createElement("span");
      const canvas = document.createElement("canvas");
      const ctx = Object.assign(canvas, {width: 44, height: 24}).getContext("2d");
      ctx.scale(2, 2);
      draw(ctx);
      item.append(canvas, label);
      return item;
    };
    return [
      ...spec.traces.map((trace, t) => entry(trace.label, ctx => trace.points
        ? marker(ctx, t, 11, 6, traceColour(t, trace), 5)
        : line(ctx, across, traceColour(t, trace), traceDash(t, trace)))),
      ...(spec.layers ?? []).map(({label}, index) => entry(label, ctx => layer(ctx, index, box))),
      ...spec.layers?.some(l => l.idle) ? [entry("idle", ctx => hatch(ctx, box, 0, 22, 12))] : [],
      ...(spec.guides ?? []).map(g => entry(g.label, ctx => guide(ctx, g.kind, g.kind === "band" ? box : across))),
      ...(spec.marks ?? []).map(m => entry(m.label, ctx => mark(ctx, 11, 12))),
    ];
  }

  return {STRIP, colour, font, traceColour, traceDash, spanAt, shade, stack, annotate, key};
})();

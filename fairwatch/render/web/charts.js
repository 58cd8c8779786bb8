// Draws each figure.chart from the JSON inside it (render/charts.py). Users' text only ever becomes textContent.
"use strict";

const GROUP_DASHES = [[], [7, 4], [2, 3], [9, 3, 2, 3], [13, 4], [4, 4], [9, 3, 2, 3, 2, 3], [1, 5]];
const STROKES = {
  gap: { colour: "gap", dash: [], width: 2 },
  largest: { colour: "muted", dash: [], width: 1 },
  ideal: { colour: "muted", dash: [2, 3], width: 1 },
  baseline: { colour: "text", dash: [2, 3], width: 1.2 },
  "alert line": { colour: "red", dash: [7, 4], width: 1.4 },
  limit: { colour: "yellow", dash: [9, 3, 2, 3], width: 1.4 },
  ...Object.fromEntries(GROUP_DASHES.map((dash, index) => [`group-${index}`, { colour: `group-${index}`, dash, width: 1.8 }])),
};
const FONT = "system-ui, sans-serif";
const plots = new Map();

function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

function figure(value) {
  return Math.abs(value) < 100 ? value.toFixed(3) : Math.round(value).toLocaleString("en");
}

function stamp(seconds) {
  return new Date(seconds * 1000).toISOString().slice(0, 16).replace("T", " ");
}

function line(context, stroke, [x1, y1, x2, y2], ratio = uPlot.pxRatio) {
  context.strokeStyle = colour(stroke.colour);
  context.lineWidth = stroke.width * ratio;
  context.setLineDash(stroke.dash.map((length) => length * ratio));
  context.beginPath();
  context.moveTo(x1, y1);
  context.lineTo(x2, y2);
  context.stroke();
}

function legend(drawing) {
  const list = Object.assign(document.createElement("ul"), { className: "legend" });
  const entries = [
    ...drawing.series.map((each) => [each.style, each.style === "gap" ? "gap, 95% interval" : each.name]),
    ...drawing.levels.map((level) => [level.name, `${level.name} ${figure(level.y)}`]),
  ];
  if (drawing.kind === "calibration") entries.push(["ideal", "ideal"]);
  for (const [style, text] of entries) {
    const key = Object.assign(document.createElement("canvas"), { width: 48, height: 20 });
    line(key.getContext("2d"), STROKES[style], [0, 10, 48, 10], 2);
    list.appendChild(document.createElement("li")).append(key, text);
  }
  return list;
}

function drawLevels(plot, drawing) {
  const { left, width } = plot.bbox;
  for (const level of drawing.levels) {
    const y = plot.valToPos(level.y, "y", true);
    line(plot.ctx, STROKES[level.name], [left, y, left + width, y]);
  }
}

function drawMarks(plot, drawing) {
  const { ctx, bbox } = plot;
  const ratio = uPlot.pxRatio;
  ctx.font = `${11 * ratio}px ${FONT}`;
  ctx.textBaseline = "bottom";
  for (const mark of drawing.marks) {
    const x = plot.valToPos(mark.x, "x", true);
    if (x < bbox.left || x > bbox.left + bbox.width + ratio) continue;
    const isPage = mark.name === "page";
    const stroke = { colour: isPage ? "red" : "muted", dash: isPage ? [] : [2, 2], width: 1 };
    line(ctx, stroke, [x, bbox.top - 12 * ratio, x, bbox.top + bbox.height]);
    ctx.fillStyle = colour(stroke.colour);
    ctx.textAlign = isPage ? "left" : "right";
    ctx.fillText(mark.name, x + (isPage ? 3 : -3) * ratio, bbox.top - ratio);
  }
}

function drawDiagonalAndWhiskers(plot, drawing) {
  const at = (x, y) => [plot.valToPos(x, "x", true), plot.valToPos(y, "y", true)];
  line(plot.ctx, STROKES.ideal, [...at(0, 0), ...at(1, 1)]);
  for (const each of drawing.series) {
    const stroke = { ...STROKES[each.style], dash: [], width: 1 };
    drawing.x.forEach((x, index) => {
      if (each.y[index] !== null) line(plot.ctx, stroke, [...at(x, each.lower[index]), ...at(x, each.upper[index])]);
    });
  }
}

function showReadout(plot, drawing, readout) {
  const index = plot.cursor.idx;
  const shown = index == null ? [] : drawing.series.filter((each) => each.y[index] !== null);
  readout.hidden = !shown.length;
  if (!shown.length) return;
  const heading = drawing.starts
    ? `${stamp(drawing.starts[index])} to ${stamp(drawing.ends[index])} UTC`
    : `Mean score ${figure(drawing.x[index])}`;
  const interval = (each) => (each.lower ? ` (${figure(each.lower[index])} to ${figure(each.upper[index])})` : "");
  readout.textContent = [heading, ...shown.map((each) => `${each.name}: ${figure(each.y[index])}${interval(each)}`)].join("\n");
  const onLeft = plot.cursor.left > plot.over.clientWidth / 2;
  Object.assign(readout.style, { left: onLeft ? "0" : "auto", right: onLeft ? "auto" : "0" });
}

function timeLabels(plot, ticks, axis, space, step) {
  return ticks.map((tick) => {
    const text = stamp(tick);
    if (step >= 28 * 86400) return text.slice(0, 7);
    if (step < 60) return new Date(tick * 1000).toISOString().slice(11, 19);
    return text.endsWith("00:00") ? uPlot.fmtDate("{MMM} {D}")(utcDate(tick)) : text.slice(11);
  });
}

function utcDate(seconds) {
  return uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC");
}

function options(drawing, readout) {
  const timed = drawing.kind === "time";
  const levels = drawing.levels.map((level) => level.y);
  const axis = { stroke: colour("muted"), font: `11px ${FONT}`, ticks: { show: false }, grid: { stroke: colour("sunk"), width: 1 } };
  const hidden = { stroke: "transparent", points: { show: false } };
  const banded = drawing.series[0].style === "gap";
  const count = drawing.series.length;
  return {
    legend: { show: false },
    pxAlign: false,
    padding: [16, timed ? 30 : 10, 0, 0],
    tzDate: utcDate,
    cursor: { y: false, points: { show: false }, drag: { x: false, y: false } },
    scales: {
      x: timed ? { range: (_, low, high) => [low, Math.max(high, ...drawing.marks.map((mark) => mark.x))] } : { time: false, range: [0, 1] },
      y: { range: timed ? (_, low, high) => uPlot.rangeNum(Math.min(0, low, ...levels), Math.max(high, ...levels), 0.08, true) : [0, 1] },
    },
    axes: [{ ...axis, size: 24, space: 60, ...(timed && { values: timeLabels }) }, { ...axis, size: 46, space: 28 }],
    series: [
      {},
      ...drawing.series.map(({ style }) => {
        const stroke = STROKES[style];
        const points = { show: !timed, size: 5, fill: colour(stroke.colour) };
        const dash = stroke.dash.map((length) => length * uPlot.pxRatio);
        return { stroke: colour(stroke.colour), width: stroke.width, dash, spanGaps: !timed, points };
      }),
      ...(banded ? [hidden, hidden] : []),
    ],
    bands: banded ? [{ series: [count + 1, count + 2], fill: `${colour("gap")}2e` }] : [],
    hooks: {
      draw: [(plot) => {
        plot.ctx.save();
        for (const draw of timed ? [drawLevels, drawMarks] : [drawDiagonalAndWhiskers]) draw(plot, drawing);
        plot.ctx.restore();
      }],
      setCursor: [(plot) => showReadout(plot, drawing, readout)],
    },
  };
}

const resizing = new ResizeObserver((entries) => {
  for (const { target } of entries) plots.get(target)?.setSize({ width: target.clientWidth, height: target.clientHeight });
});

function drawCharts() {
  resizing.disconnect();
  for (const plot of plots.values()) plot.destroy();
  plots.clear();
  for (const chart of document.querySelectorAll("figure.chart")) {
    const drawing = JSON.parse(chart.querySelector("script").textContent);
    const holder = chart.querySelector(".plot");
    const readout = Object.assign(document.createElement("div"), { className: "readout", hidden: true });
    const [first] = drawing.series;
    const data = [drawing.x, ...drawing.series.map((each) => each.y), ...(first.style === "gap" ? [first.upper, first.lower] : [])];
    const size = { width: holder.clientWidth, height: holder.clientHeight };
    plots.set(holder, new uPlot({ ...options(drawing, readout), ...size }, data, holder));
    plots.get(holder).over.append(readout);
    resizing.observe(holder);
    chart.querySelector(".legend")?.remove();
    chart.append(legend(drawing));
  }
}

drawCharts();
matchMedia("screen and (prefers-color-scheme: dark)").addEventListener("change", drawCharts);

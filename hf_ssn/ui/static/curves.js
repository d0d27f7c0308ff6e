// A training curve, drawn at the size that it is shown.

import {$} from "./common.js";

const MARGIN = {left: 72, right: 24, top: 12, bottom: 48};
const MOST_DOTS = 60;

function draw(tag, attributes, text = "") {
  const element = document.createElementNS($("curve").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  $("curve").append(element);
}

// Round ticks that span the values, and where each value falls between two pixels.
function scale(values, from, to, smallestStep) {
  const low = values.reduce((a, b) => Math.min(a, b)), high = values.reduce((a, b) => Math.max(a, b));
  const rough = (high - low || Math.abs(high) || 1) / Math.max(2, Math.abs(to - from) / 80), unit = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(smallestStep, unit * [1, 2, 5, 10].find(factor => factor * unit >= rough));
  const first = Math.floor(low / step), steps = Math.max(1, Math.ceil(high / step) - first);
  const ticks = Array.from({length: steps + 1}, (_, place) => Number(((first + place) * step).toPrecision(10)));
  return {ticks, at: value => from + (to - from) * (value / step - first) / steps};
}

function plot({stage, metric, unit, points}) {
  const {width, height} = $("curve").getBoundingClientRect(), bottom = height - MARGIN.bottom, right = width - MARGIN.right;
  $("curve-title").textContent = `${metric} by ${unit}, in ${stage}`;
  $("curve").replaceChildren();
  if (!width) return;
  const x = scale(points.map(point => point[0]), MARGIN.left, right, 1), y = scale(points.map(point => point[1]), bottom, MARGIN.top, 0);
  for (const tick of y.ticks) {
    draw("line", {x1: MARGIN.left, x2: right, y1: y.at(tick), y2: y.at(tick)});
    draw("text", {x: MARGIN.left - 6, y: y.at(tick) + 4, "text-anchor": "end"}, tick);
  }
  for (const tick of x.ticks) draw("text", {x: x.at(tick), y: bottom + 18, "text-anchor": "middle"}, tick);
  draw("text", {class: "unit", x: (MARGIN.left + right) / 2, y: height - 8, "text-anchor": "middle"}, unit);
  draw("text", {class: "unit", transform: `translate(12 ${bottom / 2}) rotate(-90)`, "text-anchor": "middle"}, metric);
  draw("polyline", {points: points.map(([across, up]) => `${x.at(across)},${y.at(up)}`).join(" ")});
  if (points.length <= MOST_DOTS) for (const [across, up] of points) draw("circle", {cx: x.at(across), cy: y.at(up), r: 3});
}

export function startCurves({curves}) {
  $("metric").append(...curves.map(({stage, metric}) => new Option(`${stage}: ${metric}`)));
  $("metric").onchange = () => plot(curves[$("metric").selectedIndex]);
  addEventListener("resize", $("metric").onchange);
}

/** Draws the API's charts into each `data-charts-url` element, with their downloads. */

import { chartLayout } from "./chart-options.js";

/** @typedef {import("./chart-options.js").Chart} Chart */

const INTERVAL_MS = 10_000;
const EXPORT_SIZE = { width: 640, height: 420 };
const { echarts } = /** @type {{echarts: typeof import("echarts")}} */ (globalThis);

class ChartCard {
  /** @param {HTMLElement} parent */
  constructor(parent) {
    this.element = document.getElementById("chart-card").content.children[0].cloneNode(true);
    parent.append(this.element);
    this.plot = this.element.querySelector(".plot");
    this.drawing = echarts.init(this.plot, null, { renderer: "svg" });
    // Drawing may change the height, which an observer must not do within its own call.
    new ResizeObserver(() => requestAnimationFrame(() => this.draw())).observe(this.plot);
    for (const button of this.element.querySelectorAll("button")) {
      button.addEventListener("click", () => download(this.chart, button.value));
    }
  }

  /** @param {Chart} chart */
  show(chart) {
    if (JSON.stringify(chart) === JSON.stringify(this.chart)) return;
    this.chart = chart;
    const empty = !chart.series.some(({ values, high }) => [...values, ...high].some(Boolean));
    this.element.dataset.chart = chart.key;
    this.element.classList.toggle("empty", empty);
    this.element.querySelector("h3").textContent = chart.title;
    this.element.querySelector(".note").textContent = chart.note;
    this.plot.ariaLabel = `${chart.y_label} by ${chart.x_label}`;
    for (const button of this.element.querySelectorAll("button")) {
      button.ariaLabel = `${button.textContent} of ${chart.title}`;
    }
    this.draw();
  }

  draw() {
    if (!this.plot.clientWidth) return;
    const { options, height } = chartLayout(this.chart, this.plot.clientWidth);
    this.element.style.setProperty("--needed-height", `${height}px`);
    this.drawing.resize();
    this.drawing.setOption(options, { notMerge: true });
  }
}

/**
 * @param {Chart} chart
 * @param {string} format png, svg or csv
 */
function download(chart, format) {
  const link = document.createElement("a");
  link.download = `${chart.key}.${format}`;
  link.href =
    format === "csv"
      ? `data:text/csv;charset=utf-8,${encodeURIComponent(table(chart))}`
      : picture(chart, format);
  link.click();
}

/**
 * @param {Chart} chart
 * @param {string} format png or svg
 * @returns {string} A data URL of the chart as a figure of its own, with its title.
 */
function picture(chart, format) {
  const renderer = format === "svg" ? "svg" : "canvas";
  const { options, height } = chartLayout(chart, EXPORT_SIZE.width, true);
  const size = { ...EXPORT_SIZE, height: Math.max(EXPORT_SIZE.height, height) };
  const figure = echarts.init(document.createElement("div"), null, { renderer, ...size });
  figure.setOption(options);
  const url = figure.getDataURL({ type: format, pixelRatio: 3 });
  figure.dispose();
  return url;
}

/**
 * @param {Chart} chart
 * @returns {string} Its data as CSV. Text that a spreadsheet would run gets an apostrophe.
 */
function table(chart) {
  const columns = chart.series.flatMap(({ name, values, low, high }) => [
    [name, ...values],
    ...(low.length ? [[`${name} low`, ...low], [`${name} high`, ...high]] : []),
  ]);
  columns.push(...chart.levels.map(({ name, value }) => [name, ...chart.x.map(() => value)]));
  const cell = (value) =>
    typeof value === "string"
      ? `"${value.replace(/^[\s=+\-@]/, "'$&").replaceAll('"', '""')}"`
      : (value ?? "");
  return [chart.x_label, ...chart.x]
    .map((x, row) => `${[x, ...columns.map((column) => column[row])].map(cell).join(",")}\r\n`)
    .join("");
}

/**
 * @param {HTMLElement} holder
 * @param {Map<string, ChartCard>} cards Those that it holds, by key.
 */
async function follow(holder, cards = new Map()) {
  const status = holder.querySelector(".charts-status");
  try {
    if (document.hidden && cards.size) return;
    const charts = await (await fetch(holder.dataset.chartsUrl)).json();
    for (const [key, card] of cards) card.element.hidden = !charts.some((chart) => chart.key === key);
    for (const chart of charts) {
      if (!cards.has(chart.key)) cards.set(chart.key, new ChartCard(holder));
      cards.get(chart.key).show(chart);
    }
    status.hidden = true;
  } catch {
    status.textContent = "The charts could not be loaded. Trying again…";
  } finally {
    setTimeout(follow, INTERVAL_MS, holder, cards);
  }
}

document.querySelectorAll("[data-charts-url]").forEach((holder) => follow(holder));

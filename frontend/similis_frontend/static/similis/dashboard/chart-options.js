/** Turns one of the API's charts into ECharts's options. */

/**
 * @typedef {object} Series
 * @property {string} name
 * @property {(number | null)[]} values
 * @property {(number | null)[]} low The ends of intervals; both are empty if there are none.
 * @property {(number | null)[]} high
 */

/**
 * @typedef {object} Chart
 * @property {string} key
 * @property {string} title
 * @property {string} note
 * @property {"line" | "bar"} kind
 * @property {string} x_label
 * @property {string} y_label
 * @property {(number | string)[]} x
 * @property {Series[]} series
 */

const COLOURS = ["#3b47c4", "#e08a00", "#1b9e77", "#cc5a9b", "#56b4e9", "#6b6b6b"];

/**
 * @param {Chart} chart
 * @param {boolean} alone Whether it is a figure of its own, which needs a title and a background.
 * @returns {object}
 */
export function chartOptions(chart, alone = false) {
  const bars = chart.kind === "bar";
  const listed = chart.series.length > 1;
  const top = alone ? 44 : 8;
  const axis = { nameLocation: "middle", nameGap: 28, axisLabel: { hideOverlap: true } };
  const few = chart.x.length <= 4;
  const crowded = !few && chart.x.join(" ").length > 32;
  const categories = {
    interval: chart.x.length > 16 ? "auto" : 0,
    rotate: crowded ? 35 : 0,
    lineHeight: 14,
    formatter: (name) => (few && name.length > 10 ? name.replace(/[ /]/, "$&\n") : name),
  };
  const y = { type: "value", scale: !bars, splitNumber: 5, ...reach(chart) };
  return {
    animation: false,
    color: COLOURS,
    backgroundColor: alone ? "#fff" : "transparent",
    textStyle: { fontFamily: "system-ui, sans-serif" },
    title: { show: alone, text: chart.title, top: 12 },
    legend: { show: listed, top: top - 8, type: "scroll", data: chart.series.map((s) => s.name) },
    grid: { left: 16, right: 16, top: top + (listed ? 24 : 0), bottom: alone ? 48 : 8 },
    // The HTML tooltip would need inline styles, and would read labels as markup.
    tooltip: { trigger: "axis", renderMode: "richText", confine: true, valueFormatter: brief },
    xAxis: bars
      ? { ...axis, name: chart.x_label, type: "category", data: chart.x, axisLabel: categories }
      : { ...axis, name: chart.x_label, type: "value", splitLine: { show: false }, splitNumber: 4 },
    yAxis: { ...axis, name: chart.y_label, ...y },
    series: chart.series.flatMap((series, index) => {
      const points = (values) => (bars ? values : values.map((value, i) => [chart.x[i], value]));
      const drawn = {
        type: chart.kind,
        name: series.name,
        color: COLOURS[index % COLOURS.length],
        showSymbol: chart.x.length < 40,
      };
      const edge = { ...drawn, type: "line", showSymbol: false, tooltip: { show: false } };
      const main = { ...drawn, data: points(series.values) };
      if (!series.low.length) return [main];
      if (bars) return [{ ...main, markLine: whiskers(series) }];
      const dashed = { ...edge, lineStyle: { width: 1, type: "dashed" } };
      return [main, ...[series.low, series.high].map((ends) => ({ ...dashed, data: points(ends) }))];
    }),
  };
}

/**
 * ECharts fits its axis to the bars alone, and drops a whisker that would leave it.
 * @param {Chart} chart
 * @returns {{min?: number, max?: number}} The ends of the y axis, where they need setting.
 */
function reach({ kind, series }) {
  const numbers = series.flatMap(({ values, low, high }) => [...values, ...low, ...high]);
  const [least, most] = [Math.min(0, ...numbers), Math.max(0, ...numbers)];
  // No correlation or share passes 1, so its axis should not either.
  const alone = new Set(numbers.filter(Boolean)).size === 1;
  if (kind === "line") return { max: (alone || most > 0.95) && most <= 1 ? 1 : undefined };
  if (least === most || !series.some(({ low }) => low.length)) return {};
  const unit = 10 ** Math.floor(Math.log10((most - least) / 2));
  const rounded = (round, end) => Number((round(end / unit) * unit).toPrecision(6));
  return { min: rounded(Math.floor, least), max: rounded(Math.ceil, most) };
}

/**
 * @param {Series} series
 * @returns {object} A line through each bar, over its interval.
 */
function whiskers({ low, high }) {
  const cap = { symbol: "rect", symbolSize: [7, 1] };
  const ends = (i) => [low[i], high[i]].map((y) => ({ coord: [i, y], ...cap }));
  return {
    silent: true,
    precision: 6,
    label: { show: false },
    lineStyle: { color: "#1b1c22", type: "solid" },
    data: low.flatMap((value, i) => (value === null ? [] : [ends(i)])),
  };
}

/**
 * @param {number | undefined} value
 * @returns {string}
 */
function brief(value) {
  return value?.toLocaleString("en", { maximumFractionDigits: 3 }) ?? "–";
}

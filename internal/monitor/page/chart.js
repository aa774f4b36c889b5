// A line chart of the latest points, which stretches to span from 30 s to 5 min.

export const historyMs = 300_000;
const margin = { left: 56, right: 8, top: 8, bottom: 20 };
const rows = 4;

function shape(tag, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return node;
}

function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10].find((step) => step * power >= value);
}

// series maps a field of the points to a colour. A point without that field is a gap in its line.
export function drawChart(svg, points, series, format) {
  const { width, height } = svg.getBoundingClientRect();
  const now = points.at(-1)?.at ?? 0;
  const span = [30_000, 60_000, 120_000].find((ms) => ms >= now - (points[0]?.at ?? 0)) ?? historyMs;
  const most = Math.max(0, ...points.flatMap((p) => Object.keys(series).map((key) => p[key] ?? 0)));
  const step = most > 0 ? roundUp(most / rows) : 1;
  const x = (age) => width - margin.right - (age / span) * (width - margin.left - margin.right);
  const y = (value) => height - margin.bottom - (value / step / rows) * (height - margin.top - margin.bottom);

  const shapes = [];
  for (let row = 0; row <= rows; row++) {
    const level = y(row * step);
    shapes.push(shape("line", { x1: x(span), x2: x(0), y1: level, y2: level }));
    shapes.push(shape("text", { x: margin.left - 8, y: level + 4, "text-anchor": "end" }, row ? format(row * step) : "0"));
  }
  for (const [age, anchor] of [[span, "start"], [span / 2, "middle"], [0, "end"]]) {
    shapes.push(shape("text", { x: x(age), y: height - 3, "text-anchor": anchor }, age ? `${age / 1000} s ago` : "now"));
  }
  for (const [key, colour] of Object.entries(series)) {
    const moves = points.map((p, i) => {
      if (p[key] === undefined) return "";
      const place = `${x(now - p.at).toFixed(1)} ${y(p[key]).toFixed(1)}`;
      return points[i - 1]?.[key] === undefined ? `M${place}h0` : `L${place}`;
    });
    shapes.push(shape("path", { class: colour, d: moves.join("") }));
  }
  svg.replaceChildren(...shapes);
}

// Shows what Python worked out. Nothing here computes, converts or rounds a figure.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent, (key, value) => {
  if (value?.$array === undefined) return value;
  const bytes = Uint8Array.from(atob(value.$array), (letter) => letter.charCodeAt(0));
  const numbers = Array.from(new Float64Array(bytes.buffer));
  const [width] = value.width;
  if (!width) return numbers;
  return Array.from({ length: numbers.length / width }, (_, row) => numbers.slice(row * width, (row + 1) * width));
});
const main = document.querySelector("main");
const picker = document.getElementById("mix");
const all = (selector) => [...document.querySelectorAll(selector)];
const bodies = { [main.dataset.system]: main.innerHTML };
for (const other of all("template")) bodies[other.dataset.system] = other.innerHTML;

const PRINT_WIDTHS = { 1: 680, 2: 328, 3: 210 }; // by blocks in a row, as in the style sheet's print rules
const CONFIG = {
  displaylogo: false,
  modeBarButtons: [["toImage"]],
  toImageButtonOptions: { format: "svg" },
};
let mix = data.mix;
let printing = false;

// A fresh copy for the chosen mix: plotly writes into what it is given.
function chosen(part) {
  if (Array.isArray(part)) return part.map(chosen);
  if (part === null || typeof part !== "object") return part;
  if ("$mix" in part) return chosen(part.$mix[mix]);
  return Object.fromEntries(Object.entries(part).map(([key, item]) => [key, chosen(item)]));
}

function draw(plot) {
  const { data: traces, layout } = chosen(data.figures[plot.dataset.figure]);
  const onPaper = PRINT_WIDTHS[plot.closest(".grid")?.children.length ?? 1] ?? PRINT_WIDTHS[2];
  if (layout.scene && printing) return;
  layout.width = printing ? onPaper : plot.clientWidth;
  layout.uirevision = "kept";
  if (printing) {
    layout.height *= 0.8;
    layout.font.size = 8.5;
  }
  if (matchMedia("(pointer: coarse)").matches && !layout.scene) layout.dragmode = false; // a finger scrolls
  const isNew = !plot.on;
  const drawn = Plotly.react(plot, traces, layout, CONFIG);
  if (isNew && layout.scene) drawn.then(addStill);
  if (isNew && picker) {
    plot.on("plotly_click", ({ points: [point] }) => {
      if (point.data.meta === "mixes") show(point.customdata);
    });
  }
}

// WebGL prints blank, so a picture of it stands in on paper.
async function addStill(plot) {
  const still = Object.assign(new Image(), { className: "still", alt: "" });
  still.src = await Plotly.toImage(plot, { format: "png", width: 420, height: 380 });
  plot.after(still);
}

function fill() {
  for (const slot of all("[data-text]")) slot.textContent = data.texts[slot.dataset.text][mix];
  for (const badge of all(".badge")) badge.dataset.says = badge.textContent;
  if (picker) picker.value = mix;
}

const drawAll = () => all(".plot").forEach(draw);
const followsMix = data.figures.map((figure) => JSON.stringify(figure).includes('"$mix"'));

function show(number) {
  mix = Number(number);
  fill();
  all(".plot").filter((plot) => followsMix[plot.dataset.figure]).forEach(draw);
}

function useSystem(system) {
  const place = scrollY;
  all(".plot").forEach((plot) => Plotly.purge(plot));
  main.innerHTML = bodies[system];
  main.dataset.system = system;
  for (const button of all("button[data-system]")) button.ariaPressed = button.dataset.system === system;
  fill();
  drawAll();
  scrollTo(0, place);
}

picker?.addEventListener("change", () => show(picker.value));
for (const button of all("button[data-system]")) button.onclick = () => useSystem(button.dataset.system);
document.getElementById("print").onclick = () => print();
for (const [event, state] of [["beforeprint", true], ["afterprint", false]]) {
  addEventListener(event, () => {
    printing = state;
    drawAll();
  });
}
let width = main.clientWidth;
addEventListener("resize", () => {
  if (printing || main.clientWidth === width) return;
  width = main.clientWidth;
  drawAll();
});
fill();
drawAll();

// Tells the value and the time of the point that a finger is on.
const BOX = { width: 1000, height: 400 };
let finger = null; // as shares of the chart's width and height

function showSpot() {
  const chart = document.getElementById("chart");
  if (!chart || !finger) return;
  const { width, height } = chart.getBoundingClientRect();
  const spots = chart.dataset.spots.split("\n").map((row) => row.split("\t"));
  const across = ([x]) => Math.abs(x / BOX.width - finger.x) * width;
  // Height counts a little, so that a narrow dip, or one of two forecasts, can be picked.
  const distance = (spot) => Math.hypot(across(spot), (spot[1] / BOX.height - finger.y) * height * 0.1);
  const [spot] = spots.filter((each) => each[3] && across(each) < 12).sort((a, b) => distance(a) - distance(b));
  const [readout, cursor] = ["readout", "cursor"].map((id) => document.getElementById(id));
  const [line, ring] = cursor.children;
  const x = `${100 * (spot ? spot[0] / BOX.width : finger.x)}%`;
  readout.firstElementChild.textContent = spot ? spot[2] : "";
  readout.lastElementChild.textContent = spot ? spot[3] : readout.dataset.nothing;
  cursor.setAttribute("visibility", "visible");
  for (const [part, name] of [[line, "x1"], [line, "x2"], [ring, "cx"]]) part.setAttribute(name, x);
  ring.setAttribute("visibility", spot ? "visible" : "hidden");
  if (spot) ring.setAttribute("cy", `${(100 * spot[1]) / BOX.height}%`);
}

function followFinger(event) {
  const box = event.buttons && event.target.closest("#chart")?.getBoundingClientRect();
  if (!box) return;
  const share = (distance, size) => Math.min(1, Math.max(0, distance / size));
  finger = { x: share(event.clientX - box.left, box.width), y: share(event.clientY - box.top, box.height) };
  settle(showSpot);
}

document.addEventListener("pointerdown", followFinger);
document.addEventListener("pointermove", followFinger);
document.addEventListener("refreshed", showSpot);

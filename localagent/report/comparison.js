const table = document.querySelector(".comparison");
const headings = [...table.tHead.rows[0].cells];
headings.forEach((heading, column) => {
  heading.onclick = () => {
    const rising = heading.ariaSort ? heading.ariaSort === "descending" : column === 0;
    const key = (row) => (column ? parseFloat(row.cells[column].dataset.value) : row.cells[0].textContent);
    const order = (a, b) => (column ? a - b : a.localeCompare(b, undefined, { numeric: true })) * (rising ? 1 : -1);
    const rows = [...table.tBodies[0].rows];
    // Missing values go last either way.
    rows.sort((a, b) => Number.isNaN(key(a)) - Number.isNaN(key(b)) || order(key(a), key(b)) || 0);
    table.tBodies[0].append(...rows);
    headings.forEach((other) => other.removeAttribute("aria-sort"));
    heading.setAttribute("aria-sort", rising ? "ascending" : "descending");
  };
});

const map = document.querySelector("canvas.heat");
if (map) {
  const names = JSON.parse(map.dataset.names);
  const values = map.dataset.values.trim().split(" ");
  const pen = map.getContext("2d");
  values.forEach((value, cell) => {
    pen.fillStyle = `rgb(${value > 0 ? "35 88 166" : "201 119 43"} / ${Math.abs(value) || 0})`;
    pen.fillRect(cell % names.length, Math.floor(cell / names.length), 1, 1);
  });
  map.onpointermove = map.onpointerdown = (event) => {
    const place = (offset) => Math.max(0, Math.min(names.length - 1, Math.floor((offset / map.clientWidth) * names.length)));
    const [row, column] = [place(event.offsetY), place(event.offsetX)];
    map.title = `${names[row]} and ${names[column]}: ${values[row * names.length + column]}`;
    document.getElementById("pointed").textContent = map.title;
  };
}

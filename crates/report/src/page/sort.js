for (const header of document.querySelectorAll("th")) {
  const sort = () => {
    const body = header.closest("table").tBodies[0];
    const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of header.parentNode.cells) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const compare = (a, b) => {
      const [x, y] = [a, b].map((row) => row.cells[header.cellIndex]);
      if (!header.classList.contains("figure")) return x.textContent.localeCompare(y.textContent, "en", { numeric: true });
      return Number(x.dataset.value ?? -Number.MAX_VALUE) - Number(y.dataset.value ?? -Number.MAX_VALUE);
    };
    body.append(...[...body.rows].sort((a, b) => sign * compare(a, b)));
  };
  header.addEventListener("click", sort);
  header.addEventListener("keydown", (event) => event.key === "Enter" && sort());
}

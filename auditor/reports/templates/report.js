"use strict";
const filters = document.getElementById("filters");
const shown = document.getElementById("shown");
const groups = [...document.querySelectorAll(".finding-group")].map((element) => ({
  element,
  wasOpen: element.open,
  count: element.querySelector(".count"),
  label: element.querySelector(".count").textContent,
  findings: [...element.querySelectorAll("li")],
}));
const total = shown.textContent;

function applyFilters() {
  const selection = new FormData(filters);
  const terms = selection.get("terms").toLowerCase().split(/\s+/).filter(Boolean);
  let visible = 0;
  let hidden = 0;
  for (const group of groups) {
    const { severity, family } = group.element.dataset;
    const isSelected = selection.getAll("severity").includes(severity) && ["", family].includes(selection.get("family"));
    group.texts ??= group.findings.map((finding) => `${group.element.id} ${finding.textContent}`.toLowerCase());
    let matches = 0;
    group.findings.forEach((finding, index) => {
      const isMatch = isSelected && terms.every((term) => group.texts[index].includes(term));
      finding.hidden = !isMatch;
      matches += isMatch;
    });
    group.element.hidden = matches === 0;
    group.element.open = group.wasOpen || (terms.length > 0 && matches <= 200);
    group.count.textContent = matches < group.findings.length ? `${matches} of ${group.label}` : group.label;
    visible += matches;
    hidden += group.findings.length - matches;
  }
  shown.textContent = hidden ? `${visible.toLocaleString("en")} of ${total}` : total;
}

if (filters) {
  filters.hidden = false;
  filters.addEventListener("input", applyFilters);
  filters.addEventListener("submit", (event) => event.preventDefault());
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== filters.terms) {
      event.preventDefault();
      filters.terms.focus();
    }
  });
  // A control links to its findings, which may be collapsed or filtered out.
  document.getElementById("controls").addEventListener("click", (event) => {
    const target = event.target.hash && document.getElementById(event.target.hash.slice(1));
    if (target) {
      filters.reset();
      applyFilters();
      target.open = true;
    }
  });
}

const copyButton = document.getElementById("copy");
if (copyButton && navigator.clipboard) {
  copyButton.hidden = false;
  copyButton.addEventListener("click", async () => {
    await navigator.clipboard.writeText(document.getElementById("exports").textContent);
    copyButton.textContent = "Copied";
  });
}

// Expand collapsed sections for printing.
let expanded = [];
addEventListener("beforeprint", () => {
  expanded = [...document.querySelectorAll("details:not([open], .screen-only, .call-path)")];
  for (const element of expanded) element.open = true;
});
addEventListener("afterprint", () => {
  for (const element of expanded) element.open = false;
});

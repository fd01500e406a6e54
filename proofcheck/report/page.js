const filter = document.getElementById("filter");
const claims = [...document.querySelectorAll(".claim")];

function applyFilter() {
  const verdicts = new Set([...filter.querySelectorAll(":checked")].map((box) => box.value));
  const query = filter.querySelector("[type=search]").value.trim().toLowerCase();
  for (const claim of claims) {
    claim.hidden = !verdicts.has(claim.dataset.verdict) || !claim.dataset.text.toLowerCase().includes(query);
  }
  for (const topic of document.querySelectorAll(".topic")) {
    let hasVisibleClaim = false;
    for (const element of [...topic.children].reverse()) {
      if (element.matches(".claim")) {
        hasVisibleClaim ||= !element.hidden;
      } else if (element.matches(".theorem")) {
        element.hidden = !hasVisibleClaim;
        hasVisibleClaim = false;
      }
    }
    topic.hidden = !topic.querySelector(".claim:not([hidden])");
  }
  filter.querySelector("output").value = `${claims.filter((claim) => !claim.hidden).length} of ${claims.length} shown`;
}

function openClaim(hash) {
  const claim = claims.find((candidate) => `#${candidate.id}` === hash);
  if (!claim) return;
  if (claim.hidden) {
    filter.reset();
    applyFilter();
  }
  claim.open = true;
  claim.scrollIntoView();
  claim.querySelector("summary").focus();
}

filter.hidden = false;
filter.addEventListener("input", applyFilter);
filter.addEventListener("submit", (event) => event.preventDefault());
document.addEventListener("click", (event) => openClaim(event.target.closest("a")?.getAttribute("href")));
window.addEventListener("hashchange", () => openClaim(location.hash));
applyFilter();
openClaim(location.hash);

// Keeps a daemon's page current, and says so when it cannot: an old "No open alert" must not pass for the present.
const REFRESH_MS = 30_000;

async function refresh() {
  if (document.hidden) return;
  const banner = document.getElementById("unreachable");
  try {
    // Without any user name and password that the address holds, which fetch refuses.
    const address = location.origin + location.pathname + location.search;
    const response = await fetch(address, { signal: AbortSignal.timeout(REFRESH_MS) });
    banner.hidden = response.ok || response.status === 404;
    if (banner.hidden && !String(getSelection())) show(new DOMParser().parseFromString(await response.text(), "text/html"));
  } catch {
    banner.hidden = false;
  }
}

function show(fresh) {
  for (const open of document.querySelectorAll("details[open]")) fresh.getElementById(open.id)?.setAttribute("open", "");
  const { scrollX, scrollY } = window;
  for (const part of ["header", "main"]) document.querySelector(part).replaceWith(fresh.querySelector(part));
  document.title = fresh.title;
  drawCharts();
  scrollTo(scrollX, scrollY);
}

if ("live" in document.body.dataset) {
  setInterval(refresh, REFRESH_MS);
  document.addEventListener("visibilitychange", refresh);
}

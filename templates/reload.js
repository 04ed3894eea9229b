// Reloads a page served by `report --watch --open` after a rebuild. The selection is in the URL, so it survives.

const { version } = document.currentScript.dataset;

async function reloadWhenRebuilt() {
  const answer = await fetch(location.pathname, { method: "HEAD" });
  if (answer.ok && answer.headers.get("ETag") !== version) location.reload();
  else setTimeout(reloadWhenRebuilt, 400);
}

// Polling stops at the first failed request, which means that the command has exited.
reloadWhenRebuilt();

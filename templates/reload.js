// Only in what `report --watch --open` serves. A reload keeps the address, and with it the selection.

const { version } = document.currentScript.dataset;

async function reloadWhenRebuilt() {
  const answer = await fetch(location.pathname, { method: "HEAD" });
  if (answer.ok && answer.headers.get("ETag") !== version) location.reload();
  else setTimeout(reloadWhenRebuilt, 400);
}

// It ends with the first request that fails, as one does once the command has ended.
reloadWhenRebuilt();

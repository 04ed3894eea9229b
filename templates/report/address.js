// Converts between a selection and a URL fragment. The fragment uses symbols, file names and line numbers instead of
// the page's own indexes, so that it stays valid after the source is edited and the report is rebuilt.
//
//   #arch=sm_90&kernel=_Z5shiftPdi&launch=1&file=tile.cuh&line=8&instruction=SASS.12&register=R3

import { fileOf, keyOf, lineNumber, program } from "./program.js";

export function addressOf({ line, kernel, ...others }) {
  const file = line ? fileOf(line) : null;
  const fields = {
    arch: others.arch,
    kernel: program.kernels[kernel]?.symbol,
    launch: others.launch,
    file: file === program.files[0] ? null : file?.name,
    line: file && lineNumber(line),
    ...others,
  };
  const given = Object.entries(fields).filter(([, value]) => value !== null && value !== undefined);
  return `#${new URLSearchParams(given)}`;
}

const wholeNumber = (text) => (/^\d+$/.test(text) ? Number(text) : null);

// Returns only the fields that the fragment has and that are valid on this page.
export function readAddress(hash) {
  if (!hash.includes("=")) return hash.length > 1 ? { section: hash.slice(1) } : {};
  const fields = new URLSearchParams(hash.slice(1));
  const kernel = program.kernels.findIndex(({ symbol }) => symbol === fields.get("kernel"));
  const launch = wholeNumber(fields.get("launch"));
  const found = {
    arch: program.archs.find(({ name }) => name === fields.get("arch"))?.name ?? null,
    kernel: kernel < 0 ? null : kernel,
    launch: program.launches[launch] ? launch : null,
    line: keyOf(fields.get("file"), wholeNumber(fields.get("line"))),
    instruction: fields.get("instruction"),
    register: fields.get("register"),
    argument: wholeNumber(fields.get("argument")),
    section: fields.get("section"),
    search: fields.get("search"),
    sort: fields.get("sort"),
  };
  return Object.fromEntries(Object.entries(found).filter(([, value]) => value !== null));
}

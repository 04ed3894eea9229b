// The report's entry point. Modules render a new selection in the order in which they are imported.

import "../tables.js";
import "./concepts.js";
import "./follow.js";
import "./kernels.js";
import "./launches.js";
import "./margin.js";
import "./source.js";
import "./code.js";
import "./status.js";
import "./explain.js";
import "./links.js";
import "./keys.js";
import { start } from "./selection.js";

start();

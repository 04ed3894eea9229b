// The report's script. Each part draws from the selection, in this order.

import "../tables.js";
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

// Which registers an instruction sets and which it uses.

const REGISTER = /%[\w$]+|\bU?[RP]\d+\b/g;
const PREDICATE = /^!?U?P[T\d]$/;
const PTX_SETS_NOTHING = /^(bra|brx|call|ret|nanosleep|pmevent|stackrestore|bar(rier)?(?!.*\.red)|tcgen05\.dealloc)\b/;
const SASS_SETS_NOTHING = /^(BR[AX]U?|JM[PX]|CALL|RET|EXIT|BAR|WARPSYNC|NANOSLEEP|BREAK|BSSY|BSYNC|YIELD)\b/;
const SASS_PREDICATE_FIRST = /^(SHFL|U?LOP3|ATOMG?|MATCH|ELECT)\b/;
const DOUBLE_ARITHMETIC = /^D(ADD|MUL|FMA|SETP|MNMX)\b/;

const splitOperands = (text) => text.match(/(?:[[{(][^\]})]*[\]})]|[^,;])+/g)?.map((operand) => operand.trim()) ?? [];

// How many of the leading operands are results.
function resultCount(opcode, operands, isSass) {
  if (!operands.length || operands[0].includes("[")) return 0;
  if (!isSass) return PTX_SETS_NOTHING.test(opcode) ? 0 : 1;
  if (SASS_SETS_NOTHING.test(opcode)) return 0;
  if (/^(TEX|TLD4?|TXD)\b/.test(opcode)) return PREDICATE.test(operands[0]) ? 3 : 2;
  if (PREDICATE.test(operands[0])) {
    const isPair = SASS_PREDICATE_FIRST.test(opcode) || (PREDICATE.test(operands[1]) && operands.length > 2);
    return isPair ? 2 : 1;
  }
  // Carries follow the result. The last operand is always an input.
  let results = 1;
  while (results < operands.length - 1 && PREDICATE.test(operands[results])) results += 1;
  return results;
}

// SASS names only the first register of a 64-bit or 128-bit value.
function sassWidth(opcode, operand, isResult, isAddend) {
  if (/R\d+\.64|^desc\[/.test(operand)) return 2;
  if (operand.includes("[")) return 1;
  if (DOUBLE_ARITHMETIC.test(opcode) || opcode === "CS2R") return 2;
  if (opcode.includes(".WIDE")) return isResult || isAddend ? 2 : 1;
  if (/^F2F\./.test(opcode)) return opcode.match(/\.F\d\d/g)?.[isResult ? 0 : 1] === ".F64" ? 2 : 1;
  if (/^(I2F|F2I)\./.test(opcode)) return (isResult === opcode.startsWith("I") ? /\.F64/ : /\.[SU]64/).test(opcode) ? 2 : 1;
  if (/^(ATOM|RED|FRND).*\.[FSU]64/.test(opcode)) return 2;
  return (opcode.match(/\.(64|128|256)\b/)?.[1] ?? 32) / 32;
}

function registersOf(text, isSass) {
  const [, guard = "", opcode, rest] = text.match(INSTRUCTION);
  const operands = splitOperands(rest);
  const results = resultCount(opcode, operands, isSass);
  const found = { sets: [], uses: guard.match(REGISTER) ?? [] };
  operands.forEach((operand, index) => {
    for (const name of operand.match(REGISTER) ?? []) {
      const [, file, first] = (isSass && name.match(/^(U?R)(\d+)$/)) || [];
      const width = file ? sassWidth(opcode, operand, index < results, index === results + 2) : 1;
      const names = file ? Array.from({ length: width }, (_, offset) => `${file}${+first + offset}`) : [name];
      found[index < results ? "sets" : "uses"].push(...names);
    }
  });
  return found;
}

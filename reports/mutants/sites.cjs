// Prints, as JSON, the lines of code in these files and every place at which one of them can be mutated.
// A point is an offset, and the end of the function that it is in: by that, V8's coverage of it is found.
const fs = require("node:fs");
const acorn = require("acorn");
const { fullAncestor } = require("acorn-walk");

const PUNCTUATION = new Set(["(", ")", "{", "}", "[", "]", ";", ",", "else", "eof"]);
const isFunction = (node) => node.type.includes("Function");

function* mutations(node, parent, text) {
  if (node.type === "IfStatement" || node.type === "ConditionalExpression") {
    yield ["negate", node.test, `!(${text.slice(node.test.start, node.test.end)})`];
  } else if (node.type === "ExpressionStatement") {
    yield ["delete-statement", node, ";"];
  } else if (node.type === "ObjectExpression") {
    for (const field of node.properties) yield ["delete-field", field, "...{}"];
  } else if (node.type === "Literal" && parent.type !== "ImportExpression" && parent.left?.operator !== "typeof") {
    const other = { boolean: !node.value, number: Number(node.raw) + 1, string: node.value ? "" : "x" }[typeof node.value];
    if (other !== undefined) yield ["constant", node, JSON.stringify(other)];
  }
}

// A bundler heads each module with its path. Those from node_modules are not the adapter's own.
function ownParts(text) {
  const own = new Uint8Array(text.length + 1).fill(1);
  for (const heading of text.matchAll(/^\s*\/\/ (\S+\/\S+\.(?:[cm]?[jt]s|json))$/gm)) {
    own.fill(heading[1].includes("node_modules/") ? 0 : 1, heading.index);
  }
  return own;
}

const lines = [];
const sites = [];
for (const file of process.argv.slice(2)) {
  const text = fs.readFileSync(file, "utf8");
  const [tokens, bodies, found] = [[], [], []];
  const tree = acorn.parse(text, { ecmaVersion: "latest", sourceType: "module", locations: true, onToken: tokens });
  fullAncestor(tree, (node, _, path) => {
    if (isFunction(node)) bodies.push([node.body.start, node.end]);
    if (path.slice(0, -1).some(isFunction)) found.push(...mutations(node, path.at(-2), text));
  });
  const owners = new Int32Array(text.length + 1);
  for (const [start, end] of bodies.sort(([one], [other]) => one - other)) owners.fill(end, start, end);
  const point = (node) => ({ file, line: node.loc.start.line, start: node.start, owner: owners[node.start] });
  const own = ownParts(text);
  const code = tokens.filter((token) => own[token.start] && !PUNCTUATION.has(token.type.label));
  lines.push(...code.filter((token, at) => token.loc.start.line !== code[at - 1]?.loc.start.line).map(point));
  for (const [operator, node, replacement] of found.filter(([, node]) => own[node.start])) {
    sites.push({ ...point(node), end: node.end, operator, was: text.slice(node.start, node.end), text: replacement });
  }
}
console.log(JSON.stringify({ lines, sites }));

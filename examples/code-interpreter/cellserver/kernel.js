// The JavaScript kernel. Cells are evaluated as a debugger's console does it, so they can await at
// the top level and declare a name again.
'use strict';
const fs = require('fs');
const inspector = require('inspector');
const { createRequire } = require('module');
const net = require('net');
const path = require('path');
const readline = require('readline');
const util = require('util');
const vm = require('vm');
require('./randomness');

const [orders, replies] = process.argv.splice(2).map(Number);
const session = new inspector.Session();
session.connect();
let interrupt = () => {};

function send(line) {
  fs.writeFileSync(replies, line.replace(/[\u007f-\uffff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`) + '\n');
}

function post(method, parameters) {
  return new Promise((resolve, reject) => session.post(method, parameters,
    (error, result) => (error ? reject(error) : resolve(result))));
}

// Turns the inspector's handle back into the value. It is boxed, lest a promise be awaited.
async function fetchValue({ objectId, value, unserializableValue }) {
  if (!objectId) return [unserializableValue ? vm.runInThisContext(unserializableValue) : value];
  const global = await post('Runtime.evaluate', { expression: 'globalThis', objectGroup: 'cell' });
  await post('Runtime.callFunctionOn', {
    objectId: global.result.objectId,
    functionDeclaration: 'function (value) { this._ = value; }',
    arguments: [{ objectId }],
  });
  return [globalThis._];
}

function asDeclarations(_, names = '', source) {
  if (!source) return '__import(';
  const pattern = names.replace(/\*\s*as\s+[\w$]+/, '').replace(/^([\w$]+)/, 'default: $1')
    .replace(/[{}]/g, '').replace(/\s+as\s+/g, ': ');
  const whole = /\*\s*as\s+([\w$]+)/.exec(names);
  const module = `await __import(${source})`;
  return `const {${pattern}} = ${module};${whole ? ` const ${whole[1]} = ${module};` : ''}`;
}

function parses(code) {
  try {
    return Boolean(new vm.Script(`async () => {${code}\n}`));
  } catch {
    return false;
  }
}

// The inspector's scripts cannot import, so that is left to a function of this file. An "import"
// that an illegal sign can stand in for is within a string or a comment, and stays as it is.
function rewriteImports(code) {
  const pattern = /(?<![\w$.])import\s*(?:\(|(?:([\w$\s,*{}]+?)\s*from\s*)?(['"][^'"\n]+['"]);?)/g;
  const isText = (offset) => parses(code.replace(pattern, (text, _, source, at) => {
    if (at === offset) return `@${text}`;
    return source ? `void ${source};` : text;
  }));
  return code.replace(pattern, (text, names, source, offset) =>
    (isText(offset) ? text : asDeclarations(text, names, source)));
}

// Packages are looked for from the cell's folder, not from this file's.
function importFromFolder(name) {
  let found = name;
  try {
    found = globalThis.require.resolve(name);
  } catch {
    // import() has the better message.
  }
  return import(found);
}

async function evaluate(code, number) {
  const expression = `${rewriteImports(code)}\n//# sourceURL=cell-${number}`;
  const begin = () => post('Runtime.evaluate',
    { expression, replMode: true, awaitPromise: true, objectGroup: 'cell' });
  const interrupted = new Promise((_, reject) => {
    interrupt = () => reject(new Error('the cell was interrupted'));
  });
  interrupted.catch(() => {});
  // Only a script of `vm` can be stopped in the middle of a loop.
  const evaluation = vm.runInNewContext('begin()', { begin }, { breakOnSigint: true });
  const { result, exceptionDetails } = await Promise.race([evaluation, interrupted]);
  const [value] = await fetchValue(exceptionDetails?.exception ?? result);
  if (exceptionDetails) throw value;
  return Promise.race([value, interrupted]);
}

function describe(value) {
  const result = { text: typeof value === 'string' ? value : util.inspect(value) };
  if (Array.isArray(value) || value?.constructor === Object) {
    try {
      result.json = JSON.parse(JSON.stringify(value));
    } catch {
      // It has a cycle or a BigInt, and only the text can show that.
    }
  }
  return result;
}

function describeError(error) {
  if (!util.types.isNativeError(error)) {
    return { name: 'Error', value: util.format(error), traceback: util.inspect(error) };
  }
  const traceback = String(error.stack).split(/\n +at .*node:inspector/)[0];
  return { name: String(error.name), value: String(error.message), traceback };
}

async function run({ code, number, lasting_variables: lasting, cell_variables: lent }) {
  Object.assign(process.env, lasting);
  const before = Object.keys(lent).map((name) => [name, process.env[name]]);
  Object.assign(process.env, lent);
  try {
    const value = await evaluate(code, number);
    if (value !== undefined) {
      send(JSON.stringify({ type: 'result', is_main_result: true, ...describe(value) }));
    }
  } catch (error) {
    send(JSON.stringify({ type: 'error', ...describeError(error) }));
  }
  for (const [name, value] of before) {
    if (value === undefined) delete process.env[name];
    else process.env[name] = value;
  }
  await post('Runtime.releaseObjectGroup', { objectGroup: 'cell' });
  send('{"type": "end_of_execution"}');
}

async function serve() {
  const input = new net.Socket({ fd: orders, writable: false });
  for await (const line of readline.createInterface({ input })) await run(JSON.parse(line));
  process.exit();
}

// Output must be in its pipe before the cell's end is announced.
for (const stream of [process.stdout, process.stderr]) stream._handle.setBlocking(true);
globalThis.require = createRequire(path.join(process.cwd(), 'cell.js'));
globalThis.__import = importFromFolder;
process.on('SIGINT', () => interrupt());
process.on('uncaughtException', (error) => console.error(error));
serve();

// For bench/interpreter. Usage: node interpreter.mjs RUNS CONTAINER-COMMAND...
// Prints "LABEL<tab>MILLISECONDS" lines. Sandboxes and containers take turns, so that both meet the
// same load.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { Sandbox } from '@e2b/code-interpreter'

const [runs, program, ...options] = process.argv.slice(2)
const WARMUP_RUNS = 2
const IMPORT = 'import pandas as pd\n'
const TABLE = 'pd.DataFrame({"a": [1, 2, 3], "b": [4, 5, 6]})'
// The template rehearses cells like the first two, and nothing like the third.
const CELLS = {
  sum: { code: `${TABLE}["b"].sum()`, answer: /^15$/m },
  table: { code: TABLE, answer: /^2 +3 +6$/m },
  grouping: {
    code: 'pd.read_csv(__import__("io").StringIO("k,v\\na,1\\nb,2\\na,4")).groupby("k").v.mean().to_json()',
    answer: /"a":2\.5/,
  },
}
const CHART = 'import matplotlib.pyplot as plt\nplt.plot([1, 4, 9])\n'

for (let run = -WARMUP_RUNS; run < Number(runs); run++) {
  const timed = async (label, work) => {
    const start = performance.now()
    const result = await work()
    if (run >= 0) console.log(`${label}\t${performance.now() - start}`)
    return result
  }
  const native = (code) => execFileSync(program, [...options, code], { encoding: 'utf8' })

  for (const [name, { code, answer }] of Object.entries(CELLS)) {
    assert.match(await timed(`native ${name}`, () => native(`${IMPORT}print(${code})`)), answer)
    let sandbox
    const first = await timed(`create, first ${name}`, async () => {
      sandbox = await timed('create', () => Sandbox.create())
      return sandbox.runCode(IMPORT + code)
    })
    assert.match(first.text, answer)
    assert.match((await timed(`the ${name} again`, () => sandbox.runCode(code))).text, answer)
    await sandbox.kill()
  }
  if (run % 5 !== 0) continue
  await timed('native chart', () => native(`${CHART}import io; plt.savefig(io.BytesIO())`))
  let sandbox
  const chart = await timed('create, first chart', async () => {
    sandbox = await Sandbox.create()
    return sandbox.runCode(`${CHART}plt.show()`)
  })
  assert.ok(chart.results[0].png)
  await timed('a new context, and a cell', async () =>
    sandbox.runCode('1', { context: await sandbox.createCodeContext() }))
  await sandbox.kill()
}

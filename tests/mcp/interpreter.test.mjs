// run_code, on examples/code-interpreter and examples/base.
import assert from 'node:assert/strict'
import { after, before, test } from 'node:test'
import { connect, until } from './support.mjs'

let session
before(async () => {
  session = await connect(['-e', 'GIVEN=yes'])
})
after(() => session.close())

const run = async (code, more) => (await session.texts('run_code', { code, ...more }))[0]

test('values, output and variables are kept, and a fork has its own', async () => {
  assert.equal(await run('import os; x = 6; print(os.environ["GIVEN"]); x * 7'), 'yes\n42\n')
  const [sandbox_id] = (await session.json('fork_sandbox', {})).sandbox_ids
  assert.equal(await run('x += 1; x', { sandbox_id }), '7\n')
  assert.equal(await run('x'), '6\n')
  assert.equal(await run('[1, 2].length', { language: 'javascript' }), '2\n')
})

test('a figure is an image, and an exception an error', async () => {
  const code = 'import matplotlib.pyplot as plt; plt.plot([1, 2]); plt.show()'
  const [image] = (await session.call('run_code', { code })).content
  assert.equal(image.mimeType, 'image/png')
  assert.equal(Buffer.from(image.data, 'base64').toString('latin1', 1, 4), 'PNG')
  const failure = await session.failure('run_code', { code: 'print("a"); raise OSError("é\\udcff")' })
  assert.match(failure, /^a\n\|Traceback[^]*OSError: é/)
})

test('a timeout and a cancellation interrupt the code, and keep its state', async () => {
  const code = 'import time; y = 1; time.sleep(600)'
  assert.match(await session.failure('run_code', { code, timeout_seconds: 2 }), /interrupted after/)
  const cancel = new AbortController()
  let heard = 0
  const options = { signal: cancel.signal, onprogress: () => heard++ }
  const pending = session.call('run_code', { code: 'y += 1; time.sleep(600)' }, options)
  await until(() => heard > 0)
  cancel.abort()
  await assert.rejects(pending)
  assert.equal(await run('y'), '2\n')
})

test('on base, Python and JavaScript run as scripts', async () => {
  const { sandbox_id } = await session.json('create_sandbox', { template: 'base' })
  assert.equal(await run('print(6 * 7)', { sandbox_id }), '42\n')
  assert.equal(await run('console.log(6 * 7)', { sandbox_id, language: 'javascript' }), '42\n')
})

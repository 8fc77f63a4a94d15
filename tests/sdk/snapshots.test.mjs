import assert from 'node:assert/strict'
import { after, test } from 'node:test'
import { Sandbox, SandboxNotFoundError } from 'e2b'
import { killAll, output } from './building.mjs'
import { api } from './support.mjs'

const listed = async (options) =>
  (await Sandbox.listSnapshots(options).nextItems()).map(({ snapshotId }) => snapshotId)

after(killAll)

const original = await Sandbox.create({ envs: { OLD: 'old', BOTH: 'old' }, allowInternetAccess: false })
const reader = await original.commands.run('read -r line; echo "$line $BOTH" >heard', {
  background: true,
  stdin: true,
  timeoutMs: 0,
})
await output(original, 'echo before >file')
const unnamed = await original.createSnapshot()
await output(original, 'echo after >file')

test("a snapshot's sandboxes have its files and processes, and their own all else", async () => {
  const first = await Sandbox.create(unnamed.snapshotId, { envs: { BOTH: 'new' } })
  const second = await Sandbox.create(unnamed.snapshotId)
  assert.equal(await output(first, 'cat file; echo "$OLD,$BOTH"'), 'before\n,new\n')
  assert.equal(await output(first, 'echo $E2B_SANDBOX_ID'), `${first.sandboxId}\n`)
  const identity = 'hostname; cat /etc/machine-id; od -An -N8 /dev/urandom'
  const [one, other] = await Promise.all([first, second].map((each) => output(each, identity)))
  assert.equal(new Set(`${one}${other}`.trim().split('\n')).size, 6)

  const again = await first.commands.connect(reader.pid)
  await first.commands.sendStdin(reader.pid, 'hello\n')
  await again.wait()
  assert.equal(await output(first, 'cat heard'), 'hello old\n')
  for (const untouched of [second, original]) assert.equal(await output(untouched, 'ls'), 'file\n')
})

test('snapshots are named, listed by sandbox and name, in pages, and deleted', async () => {
  const reply = await api('POST', `/sandboxes/${original.sandboxId}/snapshots`, { name: 'kept:v2' })
  assert.deepEqual([reply.status, reply.json], [201, { snapshotID: 'kept:v2', names: ['kept:v2'] }])
  assert.deepEqual(unnamed.names, [])
  assert.equal(await output(await Sandbox.create('kept:v2'), 'cat file'), 'after\n')

  const both = ['kept:v2', unnamed.snapshotId]
  assert.deepEqual(await listed({ sandboxId: original.sandboxId }), both)
  assert.deepEqual(await listed({ sandboxId: 'another' }), [])
  assert.deepEqual(await listed({ name: 'team/kept' }), ['kept:v2'])
  assert.deepEqual(await listed({ name: 'kept:v1' }), [])
  const pages = Sandbox.listSnapshots({ limit: 1 })
  for (const id of both) assert.equal((await pages.nextItems())[0].snapshotId, id)
  assert.equal(pages.hasNext, false)
  assert.ok((await api('GET', '/templates')).json.every(({ templateID }) => templateID !== 'kept'))

  for (const id of both) assert.equal(await Sandbox.deleteSnapshot(id), true)
  assert.equal(await Sandbox.deleteSnapshot('kept:v2'), false)
  assert.deepEqual(await listed(), [])
  await assert.rejects(Sandbox.create('kept:v2'), /not found/)
})

test('a bad name, and a sandbox that is gone, are errors', async () => {
  await assert.rejects(original.createSnapshot({ name: '--json' }), /not a template's name/)
  await original.kill()
  await assert.rejects(original.createSnapshot(), SandboxNotFoundError)
})

// How sessions begin and end.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { connect, hardtack, storedSandboxes, until } from './support.mjs'

test('a client without a handshake is served, and its sandboxes go when it closes', async () => {
  const session = await connect([], { versionNegotiation: { mode: { pin: '2026-07-28' } } })
  assert.equal((await session.client.listTools()).tools[0].name, 'run_command')
  assert.equal(await session.run('echo hello'), 'hello\n')
  await session.close()
  await until(() => storedSandboxes().length === 0)
})

test('they go when the server is killed in the middle of a call, even if paused', async () => {
  const session = await connect()
  hardtack('pause', (await session.json('create_sandbox', {})).sandbox_id)
  const pending = session.call('run_command', { command: 'sleep 600' })
  await until(() => storedSandboxes().length === 2)
  process.kill(session.pid, 'SIGKILL')
  await assert.rejects(pending)
  await until(() => storedSandboxes().length === 0)
})

test('--keep leaves them for the next session, with their network and deadline', async () => {
  const options = ['--keep', 'work', '--template', 'busybox', '--timeout', '10m']
  const first = await connect([...options, '--network', 'example.invalid'])
  await first.run('echo kept >/note')
  await first.close()
  const second = await connect(options)
  assert.deepEqual(await second.texts('read_file', { path: '/note' }), ['kept\n'])
  const [sandbox] = (await second.json('list_sandboxes', {})).sandboxes
  assert.match(JSON.stringify(sandbox.network), /example\.invalid/)
  assert.ok(Date.parse(sandbox.ends_at) > Date.now())
  await second.texts('kill_sandbox', {})
  await second.close()
})

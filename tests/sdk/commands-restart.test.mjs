// One test for each side of a server's death. tests/cli/serve-commands.bats runs them in turn.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { Sandbox } from 'e2b'
import { until } from './support.mjs'

const metadata = { test: 'restart' }

test('before the restart', async () => {
  const sandbox = await Sandbox.create({ metadata })
  const options = { background: true, stdin: true, timeoutMs: 0 }
  const command = await sandbox.commands.run('echo first; read line; echo $line', options)
  await until(() => command.stdout === 'first\n')
  process.kill(Number(process.env.SERVER_PID), 'SIGKILL')
  await assert.rejects(command.wait(), { name: 'SandboxError' })
})

test('after the restart', async () => {
  const [{ sandboxId }] = await Sandbox.list({ query: { metadata } }).nextItems()
  const sandbox = await Sandbox.connect(sandboxId)
  const [{ pid }] = await sandbox.commands.list()
  const command = await sandbox.commands.connect(pid)
  await command.sendStdin('second\n')
  assert.equal((await command.wait()).stdout, 'second\n')
  await sandbox.kill()
})

// The store is on $SMALL_DISK.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { rmSync, statfsSync } from 'node:fs'
import { test } from 'node:test'
import { Sandbox } from 'e2b'
import { api, until } from './support.mjs'

test('a command says why it waits, and then ends well', async () => {
  const sandbox = await Sandbox.create()
  const filler = `${process.env.SMALL_DISK}/filler`
  const { bavail, bsize } = statfsSync(process.env.SMALL_DISK)
  execFileSync('fallocate', ['-l', String(bavail * bsize - 2_000_000), filler])
  let told = ''
  const running = sandbox.commands.run('head -c 9000000 /dev/urandom >file && sync && echo synced', {
    onStderr: (text) => (told += text),
  })
  await until(() => /is held until.*No space left/.test(told))
  assert.match((await api('GET', `/sandboxes/${sandbox.sandboxId}`)).json.held, /No space left/)
  rmSync(filler)
  assert.equal((await running).stdout, 'synced\n')
  await sandbox.kill()
})

import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import { test } from 'node:test'
import { Sandbox, Volume, VolumeError, VolumeNotFoundError, VolumePathNotFoundError } from 'e2b'
import { api, send } from './support.mjs'

assert.equal(process.env.E2B_VOLUME_API_URL, process.env.E2B_API_URL)

const paths = (entries) => entries.map((entry) => entry.path)

test('volumes are made, found and removed, and a token opens only its own', async () => {
  const [one, other] = [await Volume.create('one'), await Volume.create('other')]
  await assert.rejects(Volume.create('one'), /409.*already/)
  await assert.rejects(Volume.create('../up'), /400.*cannot name/)
  assert.deepEqual((await Volume.list()).map(({ name }) => name), ['one', 'other'])
  assert.equal((await Volume.connect(one.volumeId)).token, one.token)

  const status = async ({ token }) => {
    const headers = { Authorization: `Bearer ${token}` }
    return (await send('GET', '/volumecontent/one/dir?path=/', { headers })).status
  }
  assert.deepEqual([await status(one), await status(other)], [200, 401])
  for (const removed of [true, false]) assert.equal(await Volume.destroy(one.volumeId), removed)
  await assert.rejects(Volume.getInfo(one.volumeId), VolumeNotFoundError)
  await Volume.create('one')
  assert.equal(await status(one), 401)
})

test('files are written, listed, changed and removed', async () => {
  const volume = await Volume.create('files')
  const bytes = new Uint8Array(randomBytes(1_000_001))
  await assert.rejects(volume.makeDir('/a/b'), VolumePathNotFoundError)
  assert.equal((await volume.makeDir('/a/b', { force: true, mode: 0o750 })).mode, 0o750)
  await assert.rejects(volume.makeDir('/a/b'), VolumeError)
  const entry = await volume.writeFile('/a/b/é f', bytes.buffer, { uid: 7, gid: 8, mode: 0o4755 })
  const { name, type, size, uid, gid, mode } = entry
  assert.deepEqual([name, type, size, uid, gid, mode], ['é f', 'file', bytes.length, 7, 8, 0o755])
  assert.deepEqual(await volume.readFile('a/b/é f', { format: 'bytes' }), bytes)
  await assert.rejects(volume.writeFile('/a/b/é f', 'x'), VolumeError)
  await volume.writeFile('/a/b/é f', '', { force: true })
  assert.equal(await volume.readFile('/a/b/é f'), '')
  await volume.updateMetadata('/a/b/é f', { mode: 0o400 })
  const given = await volume.updateMetadata('/a/b/é f', { uid: 999 })
  assert.deepEqual([given.uid, given.mode], [999, 0o400])
  const changed = await volume.updateMetadata('/a', { gid: 9, mode: 0o700 })
  assert.deepEqual([changed.uid, changed.gid, changed.mode], [0, 9, 0o700])
  assert.deepEqual(paths(await volume.list('/')), ['/a'])
  assert.deepEqual(paths(await volume.list('/../a', { depth: 2 })), ['/a/b', '/a/b/é f'])
  await volume.remove('/a')
  assert.equal(await volume.exists('/a'), false)
  await assert.rejects(volume.remove('/a'), VolumePathNotFoundError)
})

test('a sandbox shares a volume with the API, and its links lead nowhere else', async () => {
  const volume = await Volume.create('shared')
  const sandbox = await Sandbox.create({ volumeMounts: { '/mnt/data': volume } })
  await volume.writeFile('/in', 'from the API')
  assert.equal(await sandbox.files.read('/mnt/data/in'), 'from the API')
  await sandbox.files.write('/mnt/data/in', 'from the sandbox')
  await sandbox.commands.run('cd /mnt/data && ln -s ../.. up && ln -s /etc/passwd users')
  assert.equal(await volume.readFile('/up/in'), 'from the sandbox')
  await assert.rejects(volume.readFile('/users'), VolumePathNotFoundError)
  assert.equal((await volume.getInfo('/users')).target, '/etc/passwd')
  assert.deepEqual((await sandbox.getInfo()).volumeMounts, [{ name: 'shared', path: '/mnt/data' }])

  await assert.rejects(Volume.destroy(volume.volumeId), /409.*in use/)
  await sandbox.kill()
  for (const name of ['missing', '/tmp']) {
    const body = { templateID: 'base', volumeMounts: [{ name, path: '/v' }] }
    assert.equal((await api('POST', '/v2/sandboxes', body)).status, 400)
  }
})

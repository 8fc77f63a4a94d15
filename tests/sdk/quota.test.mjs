// The team of $RED may have the disk of one `base`, and 56 MiB more.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { Sandbox, Template, Volume } from 'e2b'
import { send, until } from './support.mjs'

const red = { apiKey: process.env.RED }
const headers = { 'X-API-Key': red.apiKey }
const MIB = 2 ** 20
const fill = (size) => `head -c ${size * MIB} /dev/urandom >/home/user/data`

/** The SDK would try again and again. */
async function refusal(path, body) {
  const { json } = await send('POST', path, { headers, body })
  return `${json.code} ${json.message}`
}

await until(() => Template.exists('base', red).catch(() => false))
const sandbox = await Sandbox.create({ ...red, timeoutMs: 600_000 })

test('a snapshot that does not fit is not kept, and its name stays as it was', async () => {
  await sandbox.files.write('data', 'small')
  await sandbox.createSnapshot({ name: 'kept' })
  const builds = async () => (await Template.getTags('kept', red)).map(({ buildId }) => buildId)
  const history = async () => (await send('GET', '/templates/kept', { headers })).json.builds.length
  const before = await builds()
  await sandbox.commands.run(fill(57))
  assert.match(await refusal(`/sandboxes/${sandbox.sandboxId}/snapshots`, { name: 'kept' }), /^429 .*--max-disk/)
  assert.deepEqual(await builds(), before)
  assert.equal(await history(), 1)
})

test('nor is such a build, and a tag that was given meanwhile stays', async () => {
  const template = Template().fromTemplate('base').runCmd(fill(57))
  const build = await Template.buildInBackground(template, 'kept', { ...red, memoryMB: 256, tags: ['given', 'never'] })
  const status = () => Template.getBuildStatus(build, red)
  await until(async () => (await status()).logEntries.length > 0)
  await Template.assignTags('kept', ['given'], red)
  await until(async () => (await status()).status !== 'building')
  assert.match((await status()).reason.message, /--max-disk/)
  assert.deepEqual((await Template.getTags('kept', red)).map(({ tag }) => tag).sort(), ['default', 'given'])
  assert.match(await refusal('/v2/sandboxes', { templateID: 'kept:never' }), /^404 /)
})

test('of uploads that race, only those that fit are stored', async () => {
  const volume = await Volume.create('racing', red)
  const write = (_, i) => volume.writeFile(`/${i}`, new ArrayBuffer(29 * MIB))
  const results = await Promise.allSettled(Array.from({ length: 4 }, write))
  assert.equal(results.filter(({ status }) => status === 'fulfilled').length, 1, results.map(({ reason }) => reason).join())
  assert.equal((await volume.list('/')).length, 1)
  // With no body, because the server reads a refused one only for so long.
  const announced = { ...headers, 'Content-Length': 29 * MIB, Expect: '100-continue' }
  const { json } = await send('PUT', '/volumecontent/racing/file?path=/later', { headers: announced })
  assert.match(`${json.code} ${json.message}`, /^429 .*--max-disk/)
  await sandbox.kill()
  await write(0, 'later')
  assert.match(await refusal('/v2/sandboxes', { templateID: 'base' }), /^429 .*--max-disk/)
})

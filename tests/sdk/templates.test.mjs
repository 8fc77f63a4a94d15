import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { createHash, randomUUID } from 'node:crypto'
import fs from 'node:fs'
import { after, before, test } from 'node:test'
import { BuildError, Sandbox, Template, waitForPort } from 'e2b'
import { build, ending, failure, killAll, output, withFiles } from './building.mjs'
import { api, assertFields, send } from './support.mjs'

const AWKWARD = '"]}\n- {copy: /} # \'é\u2028\u0085\u007f😀 $1 $$ $(id) `id` \\n'
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/
const TEMPLATE = {
  templateID: 'string',
  aliases: 'array',
  names: 'array',
  public: 'boolean',
  createdAt: 'time',
  updatedAt: 'time',
  spawnCount: 'integer',
}
const BUILD = { buildID: 'string', cpuCount: 'integer', memoryMB: 'integer', diskSizeMB: 'integer' }
const LISTED = { ...TEMPLATE, ...BUILD, buildCount: 'integer', envdVersion: 'string' }

const onBase = () => Template().fromTemplate('base')
const tagsOf = async (name) => (await Template.getTags(name)).map(({ tag }) => tag).sort()

/** Builds with raw requests, and gives the last status. */
async function buildRaw(body) {
  const { templateID, buildID } = (await api('POST', '/v3/templates', { name: 'raw' })).json
  assert.equal((await api('POST', `/v2/templates/raw/builds/${buildID}`, body)).status, 202)
  return ending({ templateId: templateID, buildId: buildID })
}

async function upload(bytes) {
  const hash = createHash('sha256').update(bytes).digest('hex')
  const url = new URL((await api('GET', `/templates/raw/files/${hash}`)).json.url)
  assert.equal((await send('PUT', url.pathname + url.search, { body: bytes })).status, 200)
  return hash
}

let built
let sandbox

before(async () => {
  const template = withFiles({
    'site/index.html': 'hello',
    'site/key': ['secret', 0o600],
    'site/link': ['/etc/passwd', 'link'],
    'src/a.py': 'a',
    'src/deep/b.py': 'b',
    'src/c.txt': 'c',
    'tool $x': ['#!/bin/sh\necho tool', 0o644],
    shortcut: ['src/a.py', 'link'],
  })
    .fromBaseImage()
    .runCmd('id -un >first; pwd >>first')
    .copy('src/c.txt', 'at-home')
    .setEnvs({ PATH: '/opt/bin:$PATH', APP: '/srv/app', AWKWARD, KEPT: '\\$APP' })
    .copy('tool $x', '/opt/bin/tool', { mode: 0o755, user: 'root' })
    .setUser('app')
    .setWorkdir('$APP')
    .setWorkdir('$unset')
    .copy('site', 'site', { user: 'user:staff' })
    .copy('src/**/*.py', './')
    .copy('shortcut', 'as-link')
    .copy('shortcut', 'as-file', { resolveSymlinks: true, gzip: false })
    .runCmd('tool >made; echo from the step')
    .runCmd('id -un >/by-root', { user: 'root' })
    .setStartCmd('sleep 1; exec httpd -f -p 8080 -h site', waitForPort(8080))
  built = await build(template, 'Whole:v1', { tags: ['default'], cpuCount: 1, memoryMB: 192 })
  sandbox = await Sandbox.create('whole')
})

after(killAll)

test('a build tells its steps, and its sandboxes have its machine and start command', async () => {
  assert.match(built.buildId, UUID)
  assert.deepEqual(built.tags, ['default', 'v1'])
  assert.equal(built.log.filter((line) => line.endsWith('| from the step')).length, 1)
  const { memoryMB, templateId } = await sandbox.getInfo()
  assert.deepEqual([memoryMB, templateId], [192, built.templateId])
  assert.equal(await output(sandbox, 'wget -qO- localhost:8080'), 'hello')
})

test('users, folders and variables carry from step to step, and into sandboxes', async () => {
  assert.equal(await output(sandbox, 'cat /home/user/{first,at-home}'), 'user\n/home/user\nc')
  assert.equal(await output(sandbox, 'cat made /by-root'), 'tool\nroot\n')
  assert.equal(await output(sandbox, 'id -un; pwd; tool'), 'app\n/srv/app/$unset\ntool\n')
  assert.equal(await output(sandbox, 'printf %s "$AWKWARD" "$KEPT"'), `${AWKWARD}$APP`)
})

test('copies have their owners, modes and links, and only what the pattern matched', async () => {
  const files = 'site/key site/link /opt/bin/tool deep/b.py as-link as-file'
  assert.deepEqual((await output(sandbox, `stat -c '%A %U:%G' ${files}`)).split('\n'), [
    '-rw------- user:staff',
    'lrwxrwxrwx user:staff',
    '-rwxr-xr-x root:root',
    '-rw-r--r-- app:app',
    'lrwxrwxrwx app:app',
    '-rw-r--r-- app:app',
    '',
  ])
  assert.equal(await output(sandbox, 'echo *'), 'a.py as-file as-link deep made site\n')
})

test('tags, ids and teams name it, and it is an ordinary bundle', async () => {
  assert.deepEqual(await Template.assignTags('whole:v1', ['stable', 'old']), {
    buildId: built.buildId,
    tags: ['stable', 'old'],
  })
  await Template.removeTags('whole', 'old')
  assert.deepEqual(await tagsOf('whole'), ['default', 'stable', 'v1'])
  for (const name of ['whole:default', 'team/whole:stable', built.buildId, `whole:${built.buildId}`]) {
    assert.equal((await Template.assignTags(name, 'v1')).buildId, built.buildId, name)
  }
  await assert.rejects(Sandbox.create('whole:old'), /not found/)
  await assert.rejects(Sandbox.create(`base:${built.buildId}`), /not found/)
  await assert.rejects(Template.assignTags('whole', 'a b'), /not a tag/)
  assert.equal(await Template.exists('whole'), true)
  assert.equal(await Template.exists('nothing'), false)
  execFileSync('hardtack', ['tag', 'whole:stable', 'my/copy:one'])
  assert.deepEqual(await tagsOf('my/copy'), ['one'])
  const [{ buildId }] = await Template.getTags('base')
  assert.equal((await Template.assignTags(buildId, 'again')).buildId, buildId)
})

test('a failure points at the line of its step, and has its output', async () => {
  const here = () => new Error().stack.split('\n')[2].match(/:(\d+):\d+/)[1]
  const template = onBase().setEnvs({ A: 'b' }).setWorkdir('relative')
  const [, line] = [template.runCmd('echo "hardtack: hardtack.yaml:1:1: no"; exit 3'), here()]
  const error = await failure(template.runCmd('true'))
  assert.ok(error instanceof BuildError)
  assert.match(error.message, /^run .*exit status 3\nits last output:\n.*1:1: no/)
  assert.doesNotMatch(error.message, /--debug/)
  assert.match(error.stack.split('\n')[0], new RegExp(`templates.test.mjs:${line}:`))
  assert.equal(await Template.exists('failing'), false)
})

test('steps are cached, until skipCache, and a long log arrives whole', async () => {
  const chance = (name) => `echo ${name} $(od -An -N8 -tx8 /dev/urandom | tee -a chance)`
  const ran = async (template, options) => {
    const { log } = await failure(template.runCmd('seq 250; false'), options)
    assert.ok(log.some((line) => line.endsWith('| 101')))
    return log.flatMap((line) => line.match(/\| (one|two) \w{16}$/)?.[1] ?? [])
  }
  const first = () => onBase().runCmd(chance('one'))
  assert.deepEqual(await ran(first().runCmd(chance('two'))), ['one', 'two'])
  assert.deepEqual(await ran(first().runCmd(chance('two'))), [])
  assert.deepEqual(await ran(first().skipCache().runCmd(chance('two'))), ['two'])
  assert.deepEqual(await ran(first().runCmd(chance('two')), { skipCache: true }), ['one', 'two'])
})

test('what cannot be built says why, and in which step', async () => {
  const hash = '0'.repeat(64)
  const step = (type, ...args) => ({ fromTemplate: 'base', steps: [{ type, args, filesHash: hash }] })
  for (const [body, message, where] of [
    [{}, /one of fromImage and fromTemplate/, 'base'],
    [{ fromTemplate: 'absent' }, /hardtack build -t absent/, 'base'],
    [{ fromTemplate: process.cwd() }, /not a template's name/, 'base'],
    [{ fromImage: '{tar: root.tar}' }, /not an image/, 'base'],
    [{ fromImage: './root.tar' }, /not an image/, 'base'],
    [{ fromImage: 'localhost:1/a', fromImageRegistry: { type: 'aws' } }, /get-login/, 'base'],
    [step('VOLUME', '/a'), /not 'VOLUME'/, '1'],
    [step('RUN'), /arguments/, '1'],
    [step('RUN', 'true', 'a b'), /not a user/, '1'],
    [step('RUN', 'true', 'absent'), /absent/, '1'],
    [step('ENV', 'A=B', 'c'), /variable's name/, '1'],
    [step('WORKDIR', '${UNSET}'), /UNSET/, '1'],
    [step('COPY', '../a', '/a'), /outside/, '1'],
    [step('COPY', 'a', '/a'), /not been uploaded/, '1'],
    [{ fromTemplate: 'base', startCmd: 7 }, /startCmd/, 'finalize'],
  ]) {
    const { status, reason } = await buildRaw(body)
    assert.equal(status, 'error', JSON.stringify(body))
    assert.match(reason.message, message)
    assert.equal(reason.step, where, reason.message)
  }
  for (const body of [{}, { name: '../a' }, { name: 'a.b/c' }, { name: 'a', memoryMB: 4096 }]) {
    assert.equal((await api('POST', '/v3/templates', body)).status, 400, JSON.stringify(body))
  }
})

test("an archive's names and links lead nowhere on the host", async () => {
  fs.mkdirSync('outside')
  fs.writeFileSync('outside/private', 'CANARY')
  fs.writeFileSync('file', 'x')
  fs.symlinkSync(`${process.cwd()}/outside`, 'link')
  const tar = (...names) => execFileSync('tar', ['-cP', ...names])
  for (const [bytes, source, message] of [
    [tar('link'), 'link/private', /archive that it copies from has no/],
    [tar('--transform=s,file,../file,', 'file'), '.', /exit status 9/],
    [tar('link', '--transform=s,file,link/written,', 'file'), '.', /exit status 8/],
    [Buffer.from('no archive'), '.', /its archive/],
  ]) {
    const copy = { type: 'COPY', args: [source, '/to'], filesHash: await upload(bytes) }
    const steps = [copy, { type: 'RUN', args: ['test -f /to/file && exit 9; exit 8'] }]
    assert.match((await buildRaw({ fromTemplate: 'base', steps })).reason.message, message)
  }
  assert.deepEqual(fs.readdirSync('outside'), ['private'])
})

test('an upload needs its own URL, and is kept only if whole and within the limit', async () => {
  const [hash, other] = ['1', '2'].map((digit) => digit.repeat(64))
  const offer = () => api('GET', `/templates/raw/files/${hash}`)
  const url = new URL((await offer()).json.url)
  const path = url.pathname + url.search
  for (const wrong of [url.pathname, path.replace(hash, other), path.replace('expires=', '$&9')]) {
    assert.equal((await send('PUT', wrong, { body: 'x' })).status, 401, wrong)
  }
  assert.equal((await send('PUT', path, { body: Buffer.alloc(2 << 20) })).status, 413)
  assert.deepEqual([(await offer()).status, (await offer()).json.present], [201, false])
  assert.equal((await send('PUT', path, { body: 'x' })).status, 200)
  assert.equal((await offer()).json.present, true)
  assert.equal((await api('GET', '/templates/raw/files/..')).status, 400)
})

test("the Python SDK's routes have its statuses and fields", async () => {
  const old = await api('POST', '/v2/templates', { alias: 'old', cpuCount: 2, memoryMB: 512 })
  assert.equal(old.status, 202)
  assertFields(old.json, { ...LISTED, tags: 'array' })
  const waiting = (await api('GET', `/templates/old/builds/${old.json.buildID}/status`)).json
  assert.deepEqual([waiting.status, waiting.logs, waiting.logEntries], ['waiting', [], []])

  const path = `/templates/whole/builds/${built.buildId}`
  assert.equal((await api('POST', `/v2${path}`, { fromTemplate: 'base' })).status, 400)
  const { logEntries } = (await api('GET', `${path}/status?logsOffset=0&limit=3`)).json
  assertFields(logEntries[2], { timestamp: 'time', level: 'string', message: 'string' })
  assert.deepEqual((await api('GET', `${path}/status?logsOffset=2`)).json.logEntries[0], logEntries[2])
  const last = (await api('GET', `${path}/logs?direction=backward&limit=1`)).json.logs
  assert.match(last[0].message, /^built whole/)
  assert.deepEqual((await api('GET', `${path}/logs?level=error`)).json.logs, [])
  for (const absent of [`whole/builds/${randomUUID()}`, `old/builds/${built.buildId}`]) {
    assert.equal((await api('GET', `/templates/${absent}/status`)).json.code, 404)
  }

  for (const route of ['/templates', '/v2/templates']) {
    const listed = (await api('GET', route)).json
    assert.deepEqual(listed.map(({ templateID }) => templateID).sort(), ['base', 'my/copy', 'whole'])
    for (const one of listed) assertFields(one, { ...LISTED, buildStatus: 'string' })
    assert.deepEqual([listed[0].createdBy, listed[0].lastSpawnedAt], [null, null])
  }
  const shown = (await api('GET', '/templates/whole')).json
  assertFields(shown, TEMPLATE)
  assertFields(shown.builds[0], { ...BUILD, status: 'string', finishedAt: 'time' })
  assert.equal((await api('POST', '/templates', { dockerfile: '' })).status, 501)
})

test('deleting takes all of its tags and builds, and its sandboxes go on', async () => {
  assert.equal((await api('DELETE', '/templates/whole')).status, 204)
  assert.equal((await api('DELETE', '/templates/whole')).status, 404)
  await assert.rejects(Sandbox.create('whole:v1'), /not found/)
  await assert.rejects(Template.getBuildStatus(built), /not found/)
  assert.equal(await output(sandbox, 'tool'), 'tool\n')
})

// The scenarios of tests/full/fleet.bats, in whose folder each worker has NAME, NAME.pid and NAME.log.
import assert from 'node:assert/strict'
import { execFileSync, spawnSync } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { existsSync, readFileSync, readdirSync, readlinkSync, writeFileSync } from 'node:fs'
import { request } from 'node:http'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'

import { Sandbox, Template, Volume } from 'e2b'

import { HANG_MS, api, routing, send, until } from './support.mjs'

const WORKERS = ['one', 'two', 'three'].filter((name) => existsSync(`${name}.pid`))
const OUTAGE_MS = 60_000
const other = { apiUrl: process.env.OTHER_GATEWAY, sandboxUrl: process.env.OTHER_GATEWAY }
const lasting = { timeoutMs: 600_000 }

const run = async (sandbox, command) => (await sandbox.commands.run(command)).stdout.trim()
const listed = async (options) => (await Sandbox.list(options).nextItems()).map((one) => one.sandboxId)
const signal = (worker, name) => process.kill(Number(readFileSync(`${worker}.pid`)), name)
const read = (path) => readFileSync(path, 'utf8').trim()
const hasStopped = (worker) => readFileSync(`${worker}.log`, 'utf8').includes('hardtack: stopped')

const described = (worker) => JSON.parse(execFileSync('hardtack', ['ps', '--json'], { env: { ...process.env, HARDTACK_HOME: worker } }))
const monitorOf = (worker, { sandboxId }) => described(worker).find(({ id }) => id === sandboxId).monitor_pid

/** The workers whose stores say that it runs. */
function runners({ sandboxId }) {
  return WORKERS.filter((worker) => {
    const path = `${worker}/sandboxes/${sandboxId}/sandbox.json`
    return existsSync(path) && JSON.parse(readFileSync(path)).state === 'running'
  })
}

/** Gives it a random file, and a process that alone knows a random text. */
async function mark(sandbox) {
  const secret = randomBytes(16).toString('hex')
  await sandbox.files.write('data', randomBytes(3 << 20).buffer)
  const keeper = await sandbox.commands.run(
    `while sleep 0.1; do [ ! -e ask ] || { echo $SECRET >told; rm ask; }; done`,
    { background: true, envs: { SECRET: secret }, timeoutMs: 0 },
  )
  await keeper.disconnect()
  return `${await run(sandbox, 'sha256sum data')}\n${secret}`
}

function marks(sandbox) {
  return run(sandbox, 'touch ask; while [ -e ask ]; do sleep 0.1; done; sha256sum data; cat told; rm told')
}

/** Two sandboxes of one worker. */
async function neighbours() {
  const first = await Sandbox.create(lasting)
  const { json } = await api('POST', `/sandboxes/${first.sandboxId}/fork`, { timeout: 600 })
  return [first, await Sandbox.connect(json[0].sandbox.sandboxID)]
}

test('serving: commands, files, ports and lists, through either gateway', async () => {
  const sandbox = await Sandbox.create({ metadata: { a: 'b' }, envs: { A: 'é' } })
  const same = await Sandbox.connect(sandbox.sandboxId, other)
  assert.equal(await run(same, 'echo $A'), 'é')
  assert.deepEqual(await listed({ ...other, query: { metadata: { a: 'b' } } }), [sandbox.sandboxId])
  const bytes = randomBytes(20 << 20)
  await sandbox.files.write('big', bytes.buffer)
  assert.ok(bytes.equals(await same.files.read('big', { format: 'bytes' })))
  await sandbox.files.write('index.html', 'page')
  assert.equal(await (await fetch(await sandbox.downloadUrl('index.html'))).text(), 'page')

  await run(sandbox, 'httpd -p 8000')
  assert.equal(`${(await send('GET', '/', { headers: { Host: sandbox.getHost(8000) } })).bytes}`, 'page')
  const guessed = { Host: `8000-${sandbox.sandboxId}.localhost` }
  assert.equal((await send('GET', '/', { headers: guessed })).status, 403)
  await sandbox.files.write('echo', `while read -r line && [ "\${#line}" -gt 1 ]; do echo "$line"; done >head
    printf 'HTTP/1.1 101 OK\\r\\nUpgrade: echo\\r\\nConnection: Upgrade\\r\\n\\r\\n'; exec cat`)
  await sandbox.commands.run('nc -ll -p 8001 -e sh echo', { background: true }).then((it) => it.disconnect())
  await until(async () => (await run(sandbox, 'netstat -ltn')).includes(':8001'))
  const headers = { ...routing(sandbox, 8001), Connection: 'Upgrade', Upgrade: 'echo' }
  const echoed = await new Promise((resolve, reject) => {
    request(process.env.E2B_API_URL, { headers }).on('error', reject).on('response', reject)
      .on('upgrade', (_, socket) => socket.once('data', (data) => resolve(`${data}`, socket.destroy())).write('ping'))
      .end()
  })
  assert.equal(echoed, 'ping')
  assert.doesNotMatch(await run(sandbox, 'cat head'), /relay/i)

  assert.equal((await send('POST', '/v2/sandboxes', { body: { templateID: 'base' } })).status, 401)
  assert.equal((await api('POST', '/v2/sandboxes', { templateID: 'none' })).status, 404)
  assert.match((await api('GET', '/volumes')).json.message, /no storage for volumes.*volumes.claim/)
  const direct = (path) => fetch(`http://${read('one.address')}${path}`, { headers: { 'X-API-Key': process.env.E2B_API_KEY } })
  for (const [path, status] of [['/sandboxes', 403], ['/health', 200], ['/metrics', 200]]) {
    assert.equal((await direct(path)).status, status, path)
  }
  const health = await fetch(`http://${read(`${runners(sandbox)}.address`)}/health`, { headers: routing(sandbox) })
  assert.equal(health.status, 403)
  assert.match(`${(await api('GET', '/metrics')).bytes}`, /fleet_workers\{state="ready"\} 2\n[^]*"running"\} 1\n/)
  assert.equal(await same.kill(), true)
  assert.deepEqual(await listed(), [])
  assert.equal(await sandbox.kill(), false)
})

test("serving: the metrics of many, and a list that shows its client's own changes", async () => {
  const all = []
  while (new Set(all.flatMap(runners)).size < WORKERS.length) {
    all.push(await Sandbox.create({ headers: { 'Idempotency-Key': `many-${all.length}` } }))
    assert.ok((await listed(other)).includes(all.at(-1).sandboxId))
  }
  const ids = all.map((one) => one.sandboxId).sort()
  const latest = async (wanted) => Object.keys((await api('GET', `/sandboxes/metrics?sandbox_ids=${wanted}`)).json.sandboxes)
  assert.deepEqual((await latest([...ids, 'gone'])).sort(), ids)
  assert.deepEqual(await latest(['gone']), [])
  assert.equal((await send('GET', `/sandboxes/metrics?sandbox_ids=${ids}`)).status, 401)

  const leaving = new AbortController()
  const forking = Sandbox.fork(ids[0], { count: 20, signal: leaving.signal })
  await until(async () => (await listed()).length > ids.length)
  leaving.abort()
  await assert.rejects(forking)
  await until(() => read(`${runners({ sandboxId: ids[0] })}.log`).includes('/fork status=499'))
  assert.deepEqual((await listed(other)).sort(), ids)
  for (const sandbox of all) {
    await Sandbox.kill(sandbox.sandboxId)
    assert.ok(!(await listed(other)).includes(sandbox.sandboxId))
  }
})

test('serving: a sandbox that pauses or ends by itself', async () => {
  const pausing = await Sandbox.create({ lifecycle: { onTimeout: 'pause', autoResume: true } })
  const ending = await Sandbox.create({ timeoutMs: 1000 })
  const before = await mark(pausing)
  await pausing.setTimeout(1000)
  await until(async () => (await listed({ query: { state: ['paused'] } })).includes(pausing.sandboxId))
  await until(async () => !(await listed()).includes(ending.sandboxId))
  assert.equal(await marks(pausing), before)
  await pausing.pause()
  assert.equal(await pausing.kill(), true)
  assert.deepEqual(await listed(), [])
})

test('serving: builds, tags and snapshots reach every worker', async () => {
  await Template.build(Template().fromTemplate('base').runCmd('echo built >/home/user/note'), 'made', { memoryMB: 256 })
  await Template.assignTags('made', ['second'])
  const sandbox = await Sandbox.create('made:second')
  await run(sandbox, 'echo more >>note')
  const { snapshotId } = await sandbox.createSnapshot()
  await sandbox.kill()
  const seen = new Set()
  for (let key = 0; seen.size < WORKERS.length; key++) {
    const copy = await Sandbox.create(snapshotId, { headers: { 'Idempotency-Key': `${key}` } })
    assert.equal(await run(copy, 'cat note'), 'built\nmore')
    seen.add(runners(copy)[0])
    await copy.kill()
  }
  assert.deepEqual((await Sandbox.listSnapshots().nextItems()).map((one) => one.snapshotId), [snapshotId])
  assert.equal(await Sandbox.deleteSnapshot(snapshotId), true)
  for (let key = 100; key < 110; key++) {
    await assert.rejects(Sandbox.create(snapshotId, { headers: { 'Idempotency-Key': `${key}` } }), /not found/)
  }
  assert.deepEqual((await api('GET', '/templates')).json.map((one) => one.templateID).sort(), ['base', 'made'])
})

test('room: for one sandbox at each worker', async () => {
  const first = await Sandbox.create(lasting)
  const [home] = runners(first)
  const before = await mark(first)
  const second = await Sandbox.create(lasting)
  assert.notDeepEqual(runners(second), [home])
  assert.equal((await api('POST', '/v2/sandboxes', { templateID: 'base' })).status, 429)
  await first.pause()
  const third = await Sandbox.create(lasting)
  assert.deepEqual(runners(third), [home])
  assert.equal((await api('POST', `/sandboxes/${first.sandboxId}/connect`, {})).status, 429)
  await second.kill()
  await Promise.all([{}, other, {}, other].map((at) => Sandbox.connect(first.sandboxId, at)))
  assert.deepEqual(runners(first), WORKERS.filter((worker) => worker !== home))
  assert.equal(await marks(first), before)

  // And back, where an older copy may still lie.
  await run(first, 'echo later >note')
  await first.pause()
  await Sandbox.create(lasting)
  await third.kill()
  await first.connect()
  assert.deepEqual(runners(first), [home])
  assert.equal(await run(first, 'cat note'), 'later')
  assert.equal(await marks(first), before)
})

test('teams: races keep to quotas, and nobody sees the others', async () => {
  const [red, blue] = [process.env.RED, process.env.BLUE].map((apiKey) => ({ apiKey, ...lasting }))
  const ask = (team, method, path, body) => send(method, path, { headers: { 'X-API-Key': team.apiKey }, body })
  await until(async () => (await ask(blue, 'GET', '/templates/aliases/base')).status === 200)
  const race = await Promise.all(Array.from({ length: 8 }, (_, key) =>
    fetch(`${key % 2 ? other.apiUrl : process.env.E2B_API_URL}/v2/sandboxes`, {
      method: 'POST',
      headers: { 'X-API-Key': blue.apiKey, 'Idempotency-Key': `${key}` },
      body: JSON.stringify({ templateID: 'base' }),
    })))
  assert.deepEqual(race.map(({ status }) => status).sort(), [201, 201, 201, 429, 429, 429, 429, 429])

  const first = await Sandbox.create(red)
  await first.files.write('note', 'red')
  assert.equal(await (await fetch(await first.downloadUrl('note'))).text(), 'red')
  assert.match((await ask(red, 'POST', '/v2/sandboxes', { templateID: 'base' })).json.message, /team's --max-memory/)
  await first.pause()
  const second = await Sandbox.create(red)
  assert.equal((await ask(red, 'POST', `/sandboxes/${first.sandboxId}/connect`, {})).status, 429)
  assert.deepEqual((await listed(red)).sort(), [first.sandboxId, second.sandboxId].sort())
  assert.deepEqual(await listed(), [])
  for (const { sandboxId } of [first, second]) {
    for (const [method, rest] of [['GET', ''], ['DELETE', ''], ['POST', '/connect']]) {
      assert.equal((await ask(blue, method, `/sandboxes/${sandboxId}${rest}`)).status, 404)
    }
  }
  assert.doesNotMatch(`${(await ask(blue, 'GET', '/metrics')).bytes}`, /"red"|fleet/)
  await second.kill()
  assert.equal(await run(await Sandbox.connect(first.sandboxId, red), 'cat note'), 'red')
})

test('drain: no call fails, and none is made twice', async () => {
  const [busy, quiet] = await neighbours()
  const paused = await Sandbox.connect((await api('POST', `/sandboxes/${busy.sandboxId}/fork`, {})).json[0].sandbox.sandboxID)
  const all = [busy, quiet, paused]
  const before = await Promise.all(all.map(mark))
  const [home] = runners(busy)
  const { endAt } = await quiet.getInfo()
  await paused.pause()
  const crashed = await Sandbox.connect((await api('POST', `/sandboxes/${busy.sandboxId}/fork`, {})).json[0].sandbox.sandboxID)
  await run(crashed, 'echo synced >note; sync')
  process.kill(monitorOf(home, crashed), 'SIGKILL')
  await until(() => runners(crashed).length === 0)
  writeFileSync('drained', home)
  const long = run(busy, 'sleep 2; echo done')
  await sleep(500)
  signal(home, 'SIGTERM')
  let count = 0
  for (; !hasStopped(home); count++) await run(busy, 'echo >>count')
  assert.equal(await long, 'done')
  assert.equal(await run(busy, 'wc -l <count'), `${count}`)
  // With no request to bring it.
  await until(() => runners(quiet).length === 1)
  assert.ok((await quiet.getInfo()).endAt >= endAt)
  assert.equal((await paused.getInfo()).state, 'paused')
  assert.equal(await run(await crashed.connect(), 'cat note'), 'synced')
  await paused.connect()
  assert.deepEqual(await Promise.all(all.map(marks)), before)
})

test('upgrade: its memory is given up only on request', async () => {
  const sandbox = await Sandbox.create(lasting)
  const path = `/sandboxes/${sandbox.sandboxId}`
  const [home] = runners(sandbox)
  await run(sandbox, 'echo kept | tee note /dev/shm/note')
  signal(home, 'SIGTERM')
  await until(async () => hasStopped(home) && (await listed({ query: { state: ['paused'] } })).length === 1)
  assert.match((await api('POST', `${path}/connect`, {})).json.message, /memory cannot be used here[^]*memory: false/)
  assert.match(JSON.stringify((await api('POST', `${path}/fork`, {})).json), /memory cannot be used here/)
  assert.match((await api('POST', `${path}/snapshots`, {})).json.message, /memory cannot be used here/)
  assert.equal((await api('POST', `${path}/snapshots`, { memory: false })).status, 201)
  assert.equal((await api('POST', `${path}/connect`, { memory: false })).status, 201)
  assert.equal(await run(sandbox, 'cat note; ls /dev/shm'), 'kept')
})

test('hangs: as many as a drain has threads', async () => {
  const GIVEN_UP_MS = 300_000
  const first = await Sandbox.create(lasting)
  const [home] = runners(first)
  await run(first, 'echo synced >note; sync')
  const all = [first, ...(await first.fork({ count: 8, timeoutMs: 3_600_000 }))]
  await first.setTimeout(3_600_000)
  all.sort((one, another) => (one.sandboxId < another.sandboxId ? -1 : 1))
  const healthy = all.pop()
  // gVisor's kernel is a child of its monitor.
  const kernelOf = (pid) => Number(spawnSync('pgrep', ['-P', pid, 'gvisor_sentry']).stdout) || pid
  const monitors = all.map((one) => kernelOf(monitorOf(home, one)))
  for (const pid of monitors) process.kill(pid, 'SIGSTOP')
  signal(home, 'SIGTERM')
  await until(() => runners(healthy).some((worker) => worker !== home))
  for (const pid of monitors.slice(1)) process.kill(pid, 'SIGCONT')
  await until(() => all.slice(1).every((one) => runners(one).some((worker) => worker !== home)))
  await sleep(GIVEN_UP_MS - HANG_MS / 2)
  await until(() => hasStopped(home))
  assert.equal(await run(await all[0].connect(), 'cat note'), 'synced')
})

test('forks: each copy is one that the client was told of', async () => {
  const parent = await Sandbox.create(lasting)
  const [home] = runners(parent)
  await parent.pause()
  const forking = api('POST', `/sandboxes/${parent.sandboxId}/fork`, { count: 20, timeout: 600 })
  await until(async () => (await listed()).length > 1)
  signal(home, 'SIGTERM')
  await until(() => hasWorkers('draining', 1))
  await parent.connect()
  const copies = (await forking).json.map(({ sandbox }) => sandbox.sandboxID)
  assert.deepEqual((await listed()).sort(), [parent.sandboxId, ...copies].sort())
})

test('published: each of its names starts', async () => {
  for (const name of ['plain', 'plain:again']) assert.ok(await (await Sandbox.create(name)).isRunning())
})

test('broken: only what needs that tag fails', async () => {
  assert.equal(await run(await Sandbox.create('base'), 'echo up'), 'up')
  assert.equal((await api('POST', '/v2/sandboxes', { templateID: 'base:broken' })).status, 503)
  await Template.removeTags('base', ['also'])
  assert.equal((await api('DELETE', '/templates/base:broken')).status, 204)
  assert.equal((await api('DELETE', '/templates/base:broken')).status, 404)
  assert.deepEqual((await Template.getTags('base')).map(({ tag }) => tag), ['default'])
  assert.equal((await api('DELETE', '/templates/base')).status, 204)
  assert.deepEqual((await api('GET', '/templates')).json, [])
})

test('before the reuse: two sandboxes lose their worker', async () => {
  await neighbours()
  signal('one', 'SIGKILL')
  await until(() => !existsSync(`/proc/${read('one.pid')}/fd/0`))
})

test('after the reuse: one of them is told of as lost, and can be killed', async () => {
  const [id] = await until(() => listed().catch(() => false))
  assert.match((await api('GET', `/sandboxes/${id}`)).json.message, /comes back/)
  assert.equal(await Sandbox.kill(id), true)
})

test('streams: they outlast the wait of a drain', async () => {
  const sandbox = await Sandbox.create(lasting)
  const [home] = runners(sandbox)
  const start = (script, options) => sandbox.commands.run(script, { background: true, timeoutMs: 0, ...options })
  const wait = 'until [ -e go ]; do sleep 0.1; done'
  // Half of a character is under way when it moves.
  const quiet = await start(`printf 'a\\303'; echo b >&2; ${wait}; printf '\\251'; read -r line; echo $line; exit 3`, { stdin: true })
  // It writes far more than a sandbox keeps for a client that is away.
  let [next, rest, faults] = [1, '', 0]
  const flood = await start('seq 999999999', {
    onStdout(text) {
      const lines = (rest + text).split('\n')
      rest = lines.pop()
      for (const line of lines) faults += Number(line) !== next++
    },
  })
  let screen = ''
  const terminal = await sandbox.pty.create({ cols: 80, rows: 24, timeoutMs: 0, onData: (data) => (screen += Buffer.from(data)) })
  await until(() => quiet.stderr && next > 1)

  writeFileSync('drained', home)
  signal(home, 'SIGTERM')
  await until(() => read(`${home}.log`).includes('handing the sandboxes on'))
  await (await sandbox.fork())[0].kill()
  await until(() => hasStopped(home))
  const atTheMove = next
  await until(() => next > atTheMove + 100_000)
  await flood.kill()
  await assert.rejects(flood.wait(), /signal: killed/)
  assert.equal(faults, 0)
  await run(sandbox, 'touch go')
  await sandbox.commands.sendStdin(quiet.pid, 'in\n')
  await assert.rejects(quiet.wait(), { exitCode: 3, stdout: 'aéin\n', stderr: 'b\n' })
  await sandbox.pty.sendInput(terminal.pid, Buffer.from('echo $((6 * 7))th; exit\n'))
  await terminal.wait()
  assert.match(screen, /42th/)
})

test('twice: a command waits for its stream through a second move', async () => {
  const size = 40_000_000
  const sandbox = await Sandbox.create(lasting)
  const script = `until [ -e go ]; do sleep 0.1; done; head -c ${size} /dev/zero`
  const flood = await sandbox.commands.run(script, { background: true, timeoutMs: 0 })
  const move = async () => {
    const [home] = runners(sandbox)
    signal(home, 'SIGTERM')
    await until(() => hasStopped(home) && runners(sandbox).length === 1)
  }
  signal('gateway', 'SIGSTOP')
  try {
    await move()
    await move()
    // That is time enough to write all of it, if nothing holds it back.
    await run(await Sandbox.connect(sandbox.sandboxId, { ...other, ...lasting }), 'touch go; sleep 3')
  } finally {
    signal('gateway', 'SIGCONT')
  }
  assert.equal((await flood.wait()).stdout.length, size)
})

/** Waits until it is asked for its body, or refused. The team's 1 MiB has room for one. */
async function beginUpload(name) {
  const body = Buffer.alloc(600_000)
  const headers = { 'X-API-Key': process.env.RED, 'Content-Length': body.length, Expect: '100-continue' }
  const upload = request(`${process.env.E2B_API_URL}/volumecontent/v/file?path=/${name}`, { method: 'PUT', headers, agent: false })
  const reply = once(upload, 'response').then(([{ statusCode }]) => statusCode, () => 0)
  const refusal = await Promise.race([reply, once(upload, 'continue').then(() => {})])
  return { upload, refusal, finish: () => refusal ?? (upload.end(body), reply) }
}

/** The worker that has a file of the shared volumes open. */
function uploader() {
  const opened = (folder) => readdirSync(folder).map((fd) => {
    try {
      return readlinkSync(`${folder}/${fd}`)
    } catch {
      return ''
    }
  })
  return WORKERS.find((worker) => opened(`/proc/${read(`${worker}.pid`)}/fd`).some((path) => path.includes('/.scratch/')))
}

const hasWorkers = async (state, count) =>
  `${(await api('GET', '/metrics')).bytes}`.includes(`fleet_workers{state="${state}"} ${count}\n`)

test("claims: a silent worker's upload gives its room up, and must find it again", async () => {
  const red = { apiKey: process.env.RED }
  const volume = await until(() => Volume.create('v', red).catch(() => false))
  const slow = await beginUpload('slow')
  const home = uploader()
  // Its worker's rounds leave the claim alone.
  await sleep(2500)
  assert.equal((await beginUpload('early')).refusal, 429)
  signal(home, 'SIGSTOP')
  try {
    await until(() => hasWorkers('silent', 1))
    await until(async () => (await (await beginUpload('other')).finish()) === 201)
  } finally {
    signal(home, 'SIGCONT')
  }
  assert.equal(await slow.finish(), 429)
  assert.deepEqual((await volume.list('/')).map(({ name }) => name), ['other'])
  await volume.remove('/other')
})

test('claims: an endless upload does not hold up a drain', async () => {
  const { upload, refusal } = await beginUpload('endless')
  assert.equal(refusal, undefined)
  const home = uploader()
  signal(home, 'SIGTERM')
  await until(() => hasWorkers('draining', 1))
  await until(() => (upload.write('.'), hasWorkers('draining', 0)))
  upload.destroy()
  await until(() => hasStopped(home))
  assert.equal(await (await beginUpload('next')).finish(), 201)
})

test("volumes: one follows its sandbox, and is its team's alone", async () => {
  const red = { apiKey: process.env.RED }
  const volume = await Volume.create('kept')
  const sandbox = await Sandbox.create({ ...lasting, volumeMounts: { '/data': volume } })
  const [home] = runners(sandbox)
  const writer = await sandbox.commands.run(
    'exec 3>/data/log; echo 1 >&3; echo open; until [ -e go ]; do sleep 0.1; done; echo 2 >&3',
    { background: true, timeoutMs: 0 },
  )
  await until(() => writer.stdout)
  assert.deepEqual(await Volume.list(red), [])
  const keyed = { headers: { 'X-API-Key': process.env.E2B_API_KEY, 'Idempotency-Key': 'once' }, body: { name: 'once' } }
  for (let i = 0; i < 20; i++) assert.equal((await send('POST', '/volumes', keyed)).status, 201)
  assert.equal(await (await Volume.create('kept', red)).exists('/log'), false)
  signal(home, 'SIGTERM')
  await until(() => hasStopped(home))
  await run(sandbox, 'touch go')
  await writer.wait()
  assert.equal(await volume.readFile('/log'), '1\n2\n')

  // No store has it then.
  await sandbox.pause()
  const [last] = WORKERS.filter((worker) => worker !== home)
  execFileSync('hardtack', ['kill', sandbox.sandboxId], { env: { ...process.env, HARDTACK_HOME: last } })
  await assert.rejects(Volume.destroy('kept'), new RegExp(`409.*in use by the sandbox ${sandbox.sandboxId}`))
  await sandbox.kill()
  assert.equal(await Volume.destroy('kept'), true)
  assert.equal((await Volume.list(red)).length, 1)
})

test('thrift: with what workers have', async () => {
  const paused = await Sandbox.create({ ...lasting, metadata: { a: 'b' } })
  const [home] = runners(paused)
  const [away] = WORKERS.filter((worker) => worker !== home)
  // A lease tells of a new template within a second.
  await sleep(3000)
  // Chance alone would send all of these there once in 256 times.
  const more = []
  for (let i = 0; i < 8; i++) more.push(await Sandbox.create({ ...lasting, lifecycle: { onTimeout: 'pause', autoResume: true } }))
  assert.deepEqual(new Set(more.flatMap(runners)), new Set([home]))
  const waking = more.pop()
  await Promise.all(more.map((one) => one.kill()))
  await Promise.all([paused.pause(), waking.pause()])
  const path = `/sandboxes/${paused.sandboxId}`
  const look = async () => {
    const asked = [['GET', ''], ['POST', '/pause', {}], ['POST', '/timeout', { timeout: 9 }], ['GET', '/metrics']]
    const replies = await Promise.all(asked.map(([method, rest, body]) => api(method, path + rest, body)))
    replies.push(await send('GET', '/health', { headers: routing(paused) }))
    return replies.map(({ status, json }) => [status, json])
  }
  const before = await look()
  signal(home, 'SIGTERM')
  await until(() => hasStopped(home))
  assert.deepEqual(await look(), before)
  assert.equal(existsSync(`${away}/sandboxes/${paused.sandboxId}`), false)
  assert.equal(await run(waking, 'echo woken'), 'woken')
})

test('registry: away for a pause and for a drain', async () => {
  const [running, paused] = await neighbours()
  const [home] = runners(running)
  const before = await Promise.all([running, paused].map(mark))
  const [killed] = await running.fork()
  await killed.pause()
  const isKept = async () =>
    (await (await fetch(`http://${process.env.REGISTRY}/v2/${process.env.FLEET}/admin/tags/list`)).text()).includes(killed.sandboxId)
  assert.ok(await isKept())
  writeFileSync('mood', 'hang-up')
  await killed.kill()
  await until(() => read(`${home}.log`).includes('deleting old pauses'))
  const { json } = await api('POST', `/sandboxes/${paused.sandboxId}/pause`, {})
  assert.match(`${json.code} ${json.message}`, /^503 .*only its worker has it/)
  signal(home, 'SIGTERM')
  await until(() => read(`${home}.log`).includes('cannot hand on'))
  assert.equal(hasStopped(home), false)
  writeFileSync('mood', '')
  await until(() => hasStopped(home))
  assert.equal(await isKept(), false)
  await paused.connect()
  assert.deepEqual(await Promise.all([running, paused].map(marks)), before)
})

test("images: a pulled one is its team's alone, and the worker's own login is nobody's", async () => {
  const [red, blue] = [process.env.RED, process.env.BLUE].map((apiKey) => ({ apiKey, memoryMB: 256 }))
  const image = `${process.env.PRIVATE}/shell`
  const from = (login) => Template().fromImage(image, login).runCmd('exit 7')
  await until(async () => (await send('GET', '/templates', { headers: { 'X-API-Key': blue.apiKey } })).status === 200)
  await assert.rejects(Template.build(from({ username: 'alice', password: 'CANARY' }), 'mine', red), /exit status 7/)
  await assert.rejects(Template.build(from(), 'mine', blue), /401/)
})

test('loss: nothing runs twice', async () => {
  const [running, paused] = await neighbours()
  const [home] = runners(running)
  const away = WORKERS.filter((worker) => worker !== home)
  const before = await Promise.all([running, paused].map(mark))
  await paused.pause()
  const stream = await running.commands.run('sleep 600', { background: true, timeoutMs: 0 })
  signal(home, 'SIGSTOP')
  await assert.rejects(stream.wait(), /does not answer/)
  assert.equal((await api('POST', `/sandboxes/${running.sandboxId}/connect`, {})).status, 502)
  await paused.connect()
  assert.equal(await marks(paused), before[1])

  signal(home, 'SIGCONT')
  assert.equal(await marks(running), before[0])
  await until(() => !existsSync(`${home}/sandboxes/${paused.sandboxId}`))
  assert.deepEqual([runners(running), runners(paused)], [[home], away])

  signal(home, 'SIGKILL')
  await assert.rejects(run(running, 'true'), /worker .* does not answer/)
  await until(async () => /comes back/.test((await api('GET', `/sandboxes/${running.sandboxId}`)).json.message))
  assert.deepEqual(runners(await Sandbox.create()), away)
  assert.equal(await running.kill(), true)
  assert.ok(!(await listed()).includes(running.sandboxId))
})

test('before the outage: three sandboxes', async () => {
  const [running, paused] = await neighbours()
  const killed = await Sandbox.create(lasting)
  const before = await Promise.all([running, paused].map(mark))
  await paused.pause()
  writeFileSync('outage', JSON.stringify({ ids: [running, paused, killed].map((one) => one.sandboxId), before }))
})

test('in the outage: what runs is served, and the rest is refused', async () => {
  const { ids, before } = JSON.parse(readFileSync('outage'))
  for (const end = Date.now() + OUTAGE_MS; Date.now() < end; await sleep(10_000)) {
    assert.equal(await marks(await Sandbox.connect(ids[0])), before[0])
  }
  await Sandbox.setTimeout(ids[0], 900_000)
  assert.equal(await Sandbox.kill(ids[2]), true)
  for (const [path, body] of [['/v2/sandboxes', { templateID: 'base' }],
    [`/sandboxes/${ids[0]}/pause`, {}], [`/sandboxes/${ids[1]}/connect`, {}]]) {
    const { status, json } = await api('POST', path, body)
    assert.equal(status, 503, path)
    assert.match(json.message, /Kubernetes API/)
  }
})

test('after the outage: the fleet catches up', async () => {
  const { ids, before } = JSON.parse(readFileSync('outage'))
  await until(async () => (await api('GET', '/v2/sandboxes')).json.length === 2)
  for (const i of [0, 1]) assert.equal(await marks(await Sandbox.connect(ids[i])), before[i])
})

// The measurements of bench/cluster. Each leaves its milliseconds in a file, or a line in `figures`.
import { createHash, createHmac } from 'node:crypto'
import { subscribe } from 'node:diagnostics_channel'
import { appendFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { Sandbox } from 'e2b'
import { holder, kubectl, settled, upgrade, workersKnown } from './cluster.mjs'
import { repeat } from './tenants.mjs'

const RUNS = Number(process.env.RUNS)
const MOVES = 3
const CLIENTS = 6
const create = () => Sandbox.create('small', { timeoutMs: 3_600_000 })
const note = (file, ...values) => appendFileSync(file, `${values.join('\t')}\n`)

async function timed(work) {
  const began = performance.now()
  await work()
  return performance.now() - began
}

/** A worker serves only those who have this. It is access_token() of TOKEN_RELAY. */
async function relayToken() {
  const secret = atob(await kubectl('get', 'secret', 'fleet', '-o', 'jsonpath={.data.fleet-secret}'))
  const key = createHash('sha256').update(secret).digest()
  return createHmac('sha256', key).update(`6 ${process.env.E2B_API_KEY} `).digest('hex').slice(0, 32)
}

async function timeCalls(sandbox) {
  const url = `http://${(await holder(sandbox)).status.podIP}:49980`
  const token = await relayToken()
  // The SDK sends its `headers` only to the API.
  subscribe('undici:request:create', ({ request }) => {
    if (request.origin === url) request.addHeader('Hardtack-Relay-Token', token)
  })
  const worker = await Sandbox.connect(sandbox.sandboxId, { apiUrl: url, sandboxUrl: url })
  const calls = {
    'files.read': (one) => one.files.read('/etc/passwd'),
    'commands.run': (one) => one.commands.run('true'),
    getInfo: (one) => one.getInfo(),
  }
  for (const [name, call] of Object.entries(calls)) {
    for (let run = -10; run < RUNS; run++) {
      for (const [way, one] of Object.entries({ worker, gateway: sandbox })) {
        await sleep(10)
        const ms = await timed(() => call(one))
        if (run >= 0) note(`${name}.${way}`, ms)
      }
    }
  }
}

// Each move has 16 MiB of files and 16 MiB of memory that are new.
async function timeMove(sandbox) {
  await sandbox.commands.run('for f in data /dev/shm/data; do head -c 16777216 /dev/urandom >$f; done')
  const [times, failures] = [[], []]
  const calls = repeat(async () => times.push(await timed(() => sandbox.commands.run('true'))), failures, 20)
  await kubectl('delete', 'pod', (await holder(sandbox)).metadata.name)
  await calls.stop()
  if (failures.length > 0) throw new Error(failures[0])
  note('move', Math.max(...times))
  await settled()
}

async function apiRequests() {
  const text = await kubectl('get', '--raw', '/metrics')
  const lines = text.matchAll(/^apiserver_request_total\{.*resource="configmaps".*verb="(\w+)".* (\d+)$/gm)
  const counts = { reads: 0, writes: 0 }
  for (const [, verb, count] of lines) counts[/GET|LIST|WATCH/.test(verb) ? 'reads' : 'writes'] += Number(count)
  return counts
}

/** Makes that many sandboxes, a few at a time, and gives the milliseconds that it took. */
async function createMany(count) {
  const made = []
  const client = async () => {
    while (count-- > 0) made.push(await create())
  }
  const ms = await timed(() => Promise.all(Array.from({ length: CLIENTS }, client)))
  await Promise.all(made.map((one) => one.kill()))
  return ms
}

const sandbox = await create()
await timeCalls(sandbox)
const record = await kubectl('get', '--raw', `/api/v1/namespaces/default/configmaps/fleet-sandbox-${sandbox.sandboxId}`)
note('figures', "bytes of a sandbox's record", record.length)
for (let move = 0; move < MOVES; move++) await timeMove(sandbox)
await sandbox.kill()

for (const workers of [1, 2, 3]) {
  await upgrade(`worker.replicas=${workers}`, `worker.maxSandboxes=${Math.max(RUNS, 2 * CLIENTS)}`)
  await workersKnown(workers)
  await createMany(2 * CLIENTS)
  const before = await apiRequests()
  note('figures', `creates a second, workers: ${workers}`, ((RUNS * 1000) / (await createMany(RUNS))).toFixed(1))
  for (const [kind, count] of Object.entries(await apiRequests())) {
    note('figures', `  API ${kind} for each create and kill`, ((count - before[kind]) / RUNS).toFixed(1))
  }
}

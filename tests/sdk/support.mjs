// What the tests with E2B's SDKs share. tests/support/server.bash starts the server and runs them.
import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import http from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import { promisify } from 'node:util'

// Nothing may ever be sent to E2B's cloud.
for (const name of ['E2B_API_URL', 'E2B_SANDBOX_URL']) {
  assert.match(process.env[name] ?? '', /^https?:\/\/(127\.0\.0\.1|localhost):\d+$/, name)
}
assert.match(process.env.E2B_DOMAIN ?? '', /^localhost(:\d+)?$/)

// Only a hang takes this long, even on a crowded machine.
export const HANG_MS = 120_000

/** Waits until `probe` gives something true, and returns that. */
export async function until(probe) {
  for (const deadline = Date.now() + HANG_MS; Date.now() < deadline; await sleep(50)) {
    const result = await probe()
    if (result) return result
  }
  assert.fail(`still false: ${probe}`)
}

/** Runs a script in a sandbox by the command line, past the server, and gives its output. */
export async function shell(sandbox, script, user = 'user') {
  const command = ['exec', '-u', user, sandbox.sandboxId, '--', 'sh', '-ec', script]
  const run = promisify(execFile)('hardtack', command, { timeout: HANG_MS })
  run.child.stdin.end()
  return (await run).stdout
}

/** The same as root, without the blanks around it. */
export async function inGuest(sandbox, script) {
  return (await shell(sandbox, script, 'root')).trim()
}

/** One request with exactly these headers. A body that is an object goes as JSON. */
export function send(method, path, { headers = {}, body } = {}) {
  const isJson = typeof body === 'object' && !Buffer.isBuffer(body)
  const type = isJson ? { 'Content-Type': 'application/json' } : {}
  return new Promise((resolve, reject) => {
    const options = { method, path, headers: { ...type, ...headers }, agent: false }
    const request = http.request(process.env.E2B_API_URL, options, async (reply) => {
      try {
        const bytes = Buffer.concat(await reply.toArray())
        const json = reply.headers['content-type'] === 'application/json' && bytes.length > 0
        resolve({
          status: reply.statusCode,
          headers: reply.headers,
          bytes,
          json: json ? JSON.parse(bytes) : undefined,
        })
      } catch (error) {
        reject(error)
      }
    })
    request.on('error', reject).end(isJson ? JSON.stringify(body) : body)
  })
}

/** A request to the control plane, as the Python SDK makes it: with a length, and not in chunks. */
export function api(method, path, body) {
  return send(method, path, { headers: { 'X-API-Key': process.env.E2B_API_KEY }, body })
}

/** The headers that route a request to a port of a sandbox, and open it. */
export function routing(sandbox, port = 49983) {
  return {
    'E2b-Sandbox-Id': sandbox.sandboxId,
    'E2b-Sandbox-Port': String(port),
    'X-Access-Token': sandbox.envdAccessToken,
  }
}

/** The Python SDK fails on a reply that lacks a required field, or has one of another type. */
export function assertFields(object, types) {
  for (const [name, type] of Object.entries(types)) {
    const value = object[name]
    if (type === 'integer') assert.ok(Number.isInteger(value), `${name} is ${value}`)
    else if (type === 'time') assert.match(value, /^\d{4}-\d\d-\d\dT[\d:.]+Z$/, name)
    else if (type === 'null') assert.equal(value, null, name)
    else if (type === 'array') assert.ok(Array.isArray(value), `${name} is ${value}`)
    else assert.equal(typeof value, type, name)
  }
}

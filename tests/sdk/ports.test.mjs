// Port 8000 is a real server. 8001 and 49999 are tests/support/scripted_http.sh.
import assert from 'node:assert/strict'
import { createHash, randomBytes } from 'node:crypto'
import { once } from 'node:events'
import http from 'node:http'
import { after, test } from 'node:test'
import { Sandbox } from 'e2b'
import { WebSocket } from 'undici'
import { inGuest, routing, send, until } from './support.mjs'

const sandbox = await Sandbox.create('web', { envs: { COLOUR: 'a\nb' } })
after(() => sandbox.kill())

const sum = (bytes) => createHash('md5').update(bytes).digest('hex')
const exists = (path) => inGuest(sandbox, `ls ${path} 2>/dev/null || true`)
const ask = (port, method, path, { headers, body } = {}) =>
  send(method, path, { headers: { ...routing(sandbox, port), ...headers }, body })
const open = (path) =>
  http.get(process.env.E2B_API_URL + path, { headers: routing(sandbox, 8001), agent: false })

test('files, HEAD and 304 by the host name', async () => {
  const headers = { Host: sandbox.getHost(8000) }
  const page = await send('GET', '/', { headers })
  assert.equal(`${page.status} ${page.bytes}`, '200 hello')
  assert.match(page.headers['content-type'], /^text\/html/)
  const head = await send('HEAD', '/large', { headers })
  assert.equal(head.headers['content-length'], '3000000')
  const since = { ...headers, 'If-Modified-Since': new Date().toUTCString() }
  assert.equal((await send('GET', '/large', { headers: since })).status, 304)
  assert.equal((await send('GET', '/missing', { headers })).status, 404)
})

test('large bodies pass unchanged both ways', async () => {
  const { bytes } = await ask(8000, 'GET', '/large')
  assert.equal(`${sum(bytes)}  -`, await inGuest(sandbox, 'md5sum </srv/files/large'))
  for (const type of ['application/octet-stream', 'application/json']) {
    const body = randomBytes(700_000)
    const headers = { 'Content-Type': type, Expect: '100-continue', 'Content-Length': body.length }
    assert.equal(`${(await ask(8000, 'POST', '/sum', { headers, body })).bytes}`, `${sum(body)}  -\n`)
  }
})

test("the guest sees the client's headers, less our secrets and those of one hop", async () => {
  const headers = {
    'X-API-Key': process.env.E2B_API_KEY,
    Authorization: `Bearer ${process.env.E2B_API_KEY}`,
    Connection: 'close, Mine',
    Mine: 'x',
    'X-Sandbox-Variables': 'eA==',
    Twice: ['1', '2'],
  }
  const host = new URL(process.env.E2B_API_URL).host
  const seen = await ask(8001, 'PATCH', '/head/a%2Fb%20c?d=%26+e', { headers })
  assert.deepEqual(`${seen.bytes}`.split('\n'), [
    'PATCH /head/a%2Fb%20c?d=%26+e',
    `Host: ${host}`,
    'Twice: 1',
    'Twice: 2',
    'Content-Length: 0',
    'Connection: close',
  ])
  const own = await ask(8001, 'GET', '/head', { headers: { 'X-API-Key': 'the guest has one too' } })
  assert.match(`${own.bytes}`, /^X-API-Key: the guest has one too$/m)
})

test("the interpreter is told the sandbox's variables", async () => {
  const seen = `${(await ask(49999, 'POST', '/execute')).bytes}`
  const variables = atob(seen.match(/^X-Sandbox-Variables: (.*)$/m)[1]).split('\0')
  assert.ok(variables.includes('COLOUR=a\nb'))
  assert.ok(variables.includes(`E2B_SANDBOX_ID=${sandbox.sandboxId}`))
})

test('maskRequestHost', async (t) => {
  const masked = await Sandbox.create('web', { network: { maskRequestHost: 'localhost:${PORT}' } })
  t.after(() => masked.kill())
  const seen = `${(await send('GET', '/head', { headers: { Host: masked.getHost(8001) } })).bytes}`
  assert.match(seen, /^Host: localhost:8001$/m)
  assert.ok(seen.includes(`X-Forwarded-Host: ${masked.getHost(8001)}\n`))
  assert.equal((await masked.getInfo()).network.maskRequestHost, 'localhost:${PORT}')
  const network = { maskRequestHost: 'a\r\nb: c' }
  await assert.rejects(Sandbox.create('web', { network }), /maskRequestHost must be a host/)
})

test('interim replies, repeated and empty headers, and a body that ends with its connection', async () => {
  const { status, headers, bytes } = await ask(8001, 'GET', '/odd')
  assert.deepEqual(
    [status, headers['set-cookie'], headers.empty, headers.mine, headers.link, `${bytes}`],
    [299, ['a=1', 'b=2'], '', undefined, undefined, 'until the end'],
  )
  assert.equal((await ask(8001, 'HEAD', '/odd')).headers['content-length'], undefined)
  assert.equal((await ask(8001, 'GET', '/empty')).status, 204)
})

test('a closed port or a bad reply is a 502, and half a reply is never taken for a whole', async () => {
  for (const [port, path, message] of [
    [8002, '/', /port is not open.*nothing listens on port 8002/],
    [8001, '/garbage', /port 8001.*not plain HTTP/],
    [8001, '/nothing', /closed without one/],
  ]) {
    const { json } = await ask(port, 'GET', path)
    assert.equal(json.code, 502)
    assert.match(json.message, message)
  }
  assert.equal((await ask(8002, 'POST', '/', { body: randomBytes(2_000_000) })).status, 502)
  const cut = await ask(8001, 'GET', '/cut').catch((error) => error)
  assert.ok(cut.code === 'ECONNRESET' || cut.status === 502, cut)
})

test('a guest may answer before it has read the request', async () => {
  const body = randomBytes(1_500_000)
  const refused = await ask(8001, 'POST', '/refuse', { body: Buffer.alloc(20_000_000) })
  assert.equal(`${refused.status} ${refused.bytes}`, '413 no')
  assert.equal(sum((await ask(8001, 'POST', '/echo', { body })).bytes), sum(body))
  assert.equal((await ask(8001, 'POST', '/accept', { body })).status, 202)
  assert.equal(await until(() => inGuest(sandbox, 'cat /tmp/accepted || true')), '1500000')
})

test("the head and each event come at once, and leaving closes the guest's connection", async () => {
  const [reply] = await once(open('/events'), 'response')
  await inGuest(sandbox, 'echo first >/tmp/events')
  assert.equal(`${await once(reply, 'data')}`, 'data: first\n\n')
  assert.ok(!(await exists('/tmp/unsubscribed')))
  reply.destroy()
  await until(() => exists('/tmp/unsubscribed'))

  const unanswered = open('/silent').on('error', () => {})
  await until(() => exists('/tmp/waiting'))
  assert.ok(!(await exists('/tmp/left')))
  unanswered.destroy()
  await until(() => exists('/tmp/left'))
})

test('a client that does not read holds the guest up', async () => {
  const [reply] = await once(open('/endless'), 'response')
  const written = () => inGuest(sandbox, 'sleep 0.2; grep wchar /proc/$(cat /tmp/writer)/io')
  await until(async () => (await written()) === (await written()))
  assert.ok(Number((await written()).split(' ')[1]) < 64e6)
  reply.destroy()
})

test('a WebSocket carries messages both ways, and ends with a pause', async () => {
  const url = process.env.E2B_API_URL.replace('http', 'ws')
  const socket = new WebSocket(url, { headers: routing(sandbox, 8000) })
  await once(socket, 'open')
  for (const message of ['é', randomBytes(300_000).toString('hex')]) {
    socket.send(message)
    assert.equal(sum((await once(socket, 'message'))[0].data), sum(message))
  }
  const closed = once(socket, 'close').catch(() => {})
  await sandbox.pause()
  await closed
})

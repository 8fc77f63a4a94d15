// `hardtack mcp` under the official SDK's client.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { setTimeout as sleep } from 'node:timers/promises'
import { Client } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'

// Only a hang takes this long, even on a crowded machine.
const HANG_MS = 120_000

export async function until(probe) {
  for (const deadline = Date.now() + HANG_MS; Date.now() < deadline; await sleep(50)) {
    if (await probe()) return
  }
  assert.fail(`still false: ${probe}`)
}

export const hardtack = (...words) => execFileSync('hardtack', words, { encoding: 'utf8' })
export const storedSandboxes = () => hardtack('ps', '-q').split('\n').filter(Boolean)

/** A session. Closing it fails if the client has met anything that it could not understand. */
export async function connect(args = [], options = {}) {
  const transport = new StdioClientTransport({
    command: 'hardtack',
    args: ['mcp', ...args],
    env: process.env,
  })
  const client = new Client({ name: 'test', version: '1' }, options)
  const problems = []
  client.onerror = (error) => problems.push(error)
  await client.connect(transport)

  const call = (name, args, more) =>
    client.callTool({ name, arguments: args }, { timeout: HANG_MS, ...more })
  const textsOf = (isError) => async (name, args) => {
    const result = await call(name, args)
    assert.equal(result.isError, isError, JSON.stringify(result))
    return result.content.map((block) => block.text)
  }
  const texts = textsOf(false)
  return {
    client,
    pid: transport.pid,
    call,
    texts,
    failure: async (name, args) => (await textsOf(true)(name, args)).join('|'),
    json: async (name, args) => JSON.parse((await texts(name, args))[0]),
    run: async (command, more) => (await texts('run_command', { command, ...more }))[0],
    close: async () => {
      await client.close()
      assert.deepEqual(problems, [])
    },
  }
}

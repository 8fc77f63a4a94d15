// The programs of examples/agents, compiled into $AGENTS, with their real packages. The model is a
// script on loopback: it makes its calls in turn, and then answers with what the last one gave.
import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { once } from 'node:events'
import http from 'node:http'
import { json } from 'node:stream/consumers'
import { test } from 'node:test'
import { promisify } from 'node:util'

import { HANG_MS, api } from './support.mjs'

/** OpenAI's two APIs: where a request has its tools' results, and how a reply looks. */
const dialects = {
  '/v1/chat/completions': {
    results: ({ messages }) => messages.filter(({ role }) => role === 'tool').map((m) => m.content),
    reply: (id, call, text) => {
      const calls = call && [{ id, type: 'function', function: call }]
      return { choices: [{ message: { role: 'assistant', content: text, tool_calls: calls } }] }
    },
  },
  '/v1/responses': {
    results: ({ input }) => input.filter(({ type }) => /_output$/.test(type)).map((i) => i.output),
    reply: (id, call, text) => {
      const content = [{ type: 'output_text', text }]
      const answer = { type: 'message', role: 'assistant', content }
      const item = call ? { type: 'function_call', call_id: id, ...call } : answer
      return { object: 'response', output: [{ id, status: 'completed', ...item }] }
    },
  },
}

/** Gives the program's output, and what each of the model's calls gave. */
async function runAgent(program, calls) {
  let results = []
  const model = http.createServer(async (request, response) => {
    const dialect = dialects[request.url]
    results = dialect.results(await json(request))
    const call = calls[results.length]
    const id = `turn_${results.length}`
    response.setHeader('Content-Type', 'application/json')
    response.end(JSON.stringify({ id, ...dialect.reply(id, call, call ? '' : results.at(-1)) }))
  })
  await once(model.listen(0, '127.0.0.1').unref(), 'listening')
  // Nothing else is passed on, so no key or tracing of the user's is.
  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => name.startsWith('E2B_'))),
    OPENAI_BASE_URL: `http://127.0.0.1:${model.address().port}/v1`,
    OPENAI_API_KEY: 'scripted',
    OPENAI_AGENTS_DISABLE_TRACING: '1',
    LANGSMITH_TRACING: 'false',
  }
  const path = `${process.env.AGENTS}/${program}.js`
  const { stdout } = await promisify(execFile)(process.execPath, [path], { env, timeout: HANG_MS })
  assert.deepEqual((await api('GET', '/v2/sandboxes')).json, [], 'a sandbox was left')
  return { stdout, results }
}

const call = (name, values) => ({ name, arguments: JSON.stringify(values) })

test('the LangGraph agent writes a program, sees a failure, and runs it', async () => {
  const { stdout, results } = await runAgent('langgraph', [
    call('write_file', { path: 'sum.sh', text: 'echo $(id -un) $((6 * 7))' }),
    call('run_command', { command: './sum.sh' }),
    call('run_command', { command: 'sh sum.sh' }),
  ])
  assert.equal(results[0], 'wrote /home/user/sum.sh')
  assert.match(results[1], /Permission denied\n\[exit status 126\]$/)
  assert.equal(stdout, 'user 42\n[exit status 0]\n')
})

test("the OpenAI agent edits and runs a program on its manifest's file", async () => {
  const diff = '+{ n += $2 } END { print "total", n }\n'
  const { stdout } = await runAgent('openai-agents', [
    { type: 'apply_patch_call', operation: { type: 'create_file', path: 'sum.awk', diff } },
    call('exec_command', { cmd: 'awk -F, -f sum.awk sales.csv' }),
  ])
  assert.match(stdout, /^total 42$/m)
})

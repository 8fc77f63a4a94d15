// Times operations through the SDK, each in turn with the same one of operations.c, whose path is
// the argument. Leaves the milliseconds in files named NAME.sdk and NAME.direct.
import { execSync, spawn } from 'node:child_process'
import { appendFileSync } from 'node:fs'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'
import { Sandbox } from 'e2b'
import './support.mjs'

const runs = Number(process.env.RUNS)
const sandbox = await Sandbox.create({ timeoutMs: 600_000 })
const peer = spawn(process.argv[2], [sandbox.sandboxId], { stdio: ['pipe', 'pipe', 'inherit'] })
const answers = createInterface(peer.stdout)[Symbol.asyncIterator]()

const operations = {
  write: () => sandbox.files.write('/tmp/note', 'note'),
  read: () => sandbox.files.read('/tmp/note'),
  stat: () => sandbox.files.getInfo('/tmp/note'),
  run: () => sandbox.commands.run('true'),
  create: () => Sandbox.create(),
}

for (const [name, operate] of Object.entries(operations)) {
  for (let run = -10; run < runs; run++) {
    await sleep(10)
    const began = performance.now()
    const result = await operate()
    const throughSdk = performance.now() - began
    if (name === 'create') await result.kill()
    await sleep(10)
    peer.stdin.write(`${name}\n`)
    const direct = (await answers.next()).value
    if (name === 'create') execSync('hardtack kill $(hardtack ps -q -l bench=copy)')
    if (run < 0) continue
    appendFileSync(`${name}.sdk`, `${throughSdk}\n`)
    appendFileSync(`${name}.direct`, `${direct}\n`)
  }
}
peer.stdin.end()
await sandbox.kill()

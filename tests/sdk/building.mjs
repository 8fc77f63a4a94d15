// What the tests of templates share.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { Sandbox, Template } from 'e2b'
import { until } from './support.mjs'

/** A builder whose context is a new folder with these files, each a text or [text, mode]. */
export function withFiles(files) {
  const folder = fs.mkdtempSync(path.resolve('context-'))
  for (const [name, file] of Object.entries(files)) {
    const [text, mode] = Array.isArray(file) ? file : [file, 0o644]
    const whole = path.join(folder, name)
    fs.mkdirSync(path.dirname(whole), { recursive: true })
    if (mode === 'link') fs.symlinkSync(text, whole)
    else {
      fs.writeFileSync(whole, text)
      fs.chmodSync(whole, mode)
    }
  }
  return Template({ fileContextPath: folder })
}

/** Builds, and gives what the SDK does, with the log. */
export async function build(template, name, options = {}) {
  const log = []
  const onBuildLogs = (entry) => log.push(entry.message)
  try {
    return { ...(await Template.build(template, name, { ...options, onBuildLogs })), log }
  } catch (error) {
    throw Object.assign(error, { log })
  }
}

/** The error of a build that must fail. No machine boots for it. */
export function failure(template, options) {
  return build(template, 'failing', options).then(
    () => assert.fail('it was built'),
    (error) => error,
  )
}

/** Waits for the end of a build. */
export function ending(build) {
  return until(async () => {
    const status = await Template.getBuildStatus(build)
    return ['ready', 'error'].includes(status.status) && status
  })
}

export async function output(sandbox, command) {
  return (await sandbox.commands.run(command)).stdout
}

export async function killAll() {
  for (const { sandboxId } of await Sandbox.list().nextItems()) await Sandbox.kill(sandboxId)
}

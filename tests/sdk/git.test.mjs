// The SDK's git module, which is commands underneath, on examples/base.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { Sandbox } from 'e2b'

test('a repository is made, committed to, pushed and cloned', async (context) => {
  const sandbox = await Sandbox.create()
  context.after(() => sandbox.kill())
  const { git, commands } = sandbox
  const [work, remote, copy] = ['/home/user/my work', '/tmp/remote.git', '/home/user/copy']
  await git.configureUser('A Tester', 'tester@example.invalid')
  await git.init(remote, { bare: true, initialBranch: 'main' })
  await git.init(work, { initialBranch: 'main' })
  await commands.run('echo hello >file', { cwd: work })
  assert.equal((await git.status(work)).untrackedCount, 1)
  await git.add(work)
  await git.commit(work, "It's the first")
  assert.equal((await git.status(work)).isClean, true)

  await git.remoteAdd(work, 'origin', remote)
  await git.push(work, { remote: 'origin', branch: 'main' })
  await git.clone(remote, { path: copy })
  await git.createBranch(copy, 'topic')
  assert.deepEqual(await git.branches(copy), { branches: ['main', 'topic'], currentBranch: 'topic' })
  const { stdout } = await commands.run('cat file; git log --format=%an:%s', { cwd: copy })
  assert.equal(stdout, "hello\nA Tester:It's the first\n")
})

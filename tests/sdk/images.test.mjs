// $IMAGE is a bare Debian in a registry that takes alice and CANARY, and $PUBLIC_IMAGE is busybox.
import assert from 'node:assert/strict'
import { after, test } from 'node:test'
import { Sandbox, Template, waitForFile, waitForProcess } from 'e2b'
import { build, ending, failure, killAll, output, withFiles } from './building.mjs'

after(killAll)

test('Debian: an image gets a user with sudo, and the programs that templates expect', async () => {
  const template = Template()
    .fromImage(process.env.IMAGE, { username: 'alice', password: 'CANARY' })
    .setEnvs({ PATH: '/opt/bin:$PATH' })
    .runCmd('echo $PATH >/usr/local/bin/path; git --version; curl --version')
    .setStartCmd('sudo sleep 9999', waitForProcess('sleep'))
  await build(template, 'debian')
  const sandbox = await Sandbox.create('debian')
  assert.equal(await output(sandbox, 'id -un; pwd; sudo id -un'), 'user\n/home/user\nroot\n')
  assert.match(await output(sandbox, 'cat /usr/local/bin/path'), /^\/opt\/bin:/)
})

test('guest: a Dockerfile is built, and a child inherits its user, folder and start', async () => {
  const template = withFiles({ 'app/note': 'hello' }).fromDockerfile(`
    FROM ${process.env.PUBLIC_IMAGE}
    ENV PLACE=/srv
    WORKDIR $PLACE/app
    COPY --chown=user app/ .
    RUN cat /proc/version >/kernel
  `)
  template.setStartCmd('cat /proc/version >/tmp/started', waitForFile('/tmp/started'))
  const status = await ending(await Template.buildInBackground(template, 'parent'))
  assert.equal(status.status, 'ready', status.reason?.message)
  await build(Template().fromTemplate('parent').setEnvs({ CHILD: 'of $PLACE' }), 'child')
  const sandbox = await Sandbox.create('child')
  const said = await output(sandbox, 'id -un; pwd; echo $CHILD; cat note; cmp /kernel /tmp/started')
  assert.equal(said, 'user\n/srv/app\nof /srv\nhello')
})

test('guest: a start command that fails is the reason', async () => {
  const error = await failure(Template().setStartCmd('echo broken; exit 5', 'false'))
  assert.match(error.message, /start command.*5[^]*broken/)
})

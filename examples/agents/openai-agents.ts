// A sandbox agent of the OpenAI Agents SDK, whose own E2B client gives it a shell and an editor.
// Its task is the first argument.
import { run } from '@openai/agents'
import { Manifest, SandboxAgent, file } from '@openai/agents/sandbox'
import { E2BSandboxClient } from '@openai/agents-extensions/sandbox/e2b'

const task = process.argv[2] ?? 'What is the total of sales.csv?'

const agent = new SandboxAgent({
  name: 'Analyst',
  model: process.env.MODEL ?? 'gpt-5',
  instructions: 'Work out your answer with the files and programs of the workspace.',
  defaultManifest: new Manifest({
    root: '/home/user/workspace',
    entries: { 'sales.csv': file({ content: 'month,amount\njanuary,17\nfebruary,25\n' }) },
  }),
})

// The run makes the sandbox, and kills it at its end.
const client = new E2BSandboxClient({ template: 'base' })
const result = await run(agent, task, { sandbox: { client } })
console.log(result.finalOutput)

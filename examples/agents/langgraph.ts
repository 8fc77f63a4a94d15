// A LangGraph agent with a shell and files in a sandbox. Its task is the first argument.
import { tool } from '@langchain/core/tools'
import { MessagesAnnotation, START, StateGraph } from '@langchain/langgraph'
import { ToolNode, toolsCondition } from '@langchain/langgraph/prebuilt'
import { ChatOpenAI } from '@langchain/openai'
import { CommandExitError, Sandbox } from 'e2b'
import { z } from 'zod'

const task = process.argv[2] ?? 'Write a Python program that prints the 100th prime, and run it.'
const chat = new ChatOpenAI({ model: process.env.MODEL ?? 'gpt-5' })
const sandbox = await Sandbox.create('base')

async function runCommand({ command }: { command: string }): Promise<string> {
  // A command that fails is news for the model, and not the end of the run.
  const result = await sandbox.commands.run(command).catch((error: unknown) => {
    if (error instanceof CommandExitError) return error
    throw error
  })
  return `${result.stdout}${result.stderr}[exit status ${result.exitCode}]`
}

async function writeFile({ path, text }: { path: string; text: string }): Promise<string> {
  return `wrote ${(await sandbox.files.write(path, text)).path}`
}

const tools = [
  tool(runCommand, {
    name: 'run_command',
    description: 'Run a bash command on a Linux machine.',
    schema: z.object({ command: z.string() }),
  }),
  tool(writeFile, {
    name: 'write_file',
    description: 'Write a text file on that machine.',
    schema: z.object({ path: z.string(), text: z.string() }),
  }),
]
const model = chat.bindTools(tools)

const agent = new StateGraph(MessagesAnnotation)
  .addNode('model', async ({ messages }) => ({ messages: [await model.invoke(messages)] }))
  .addNode('tools', new ToolNode(tools))
  .addEdge(START, 'model')
  .addConditionalEdges('model', toolsCondition)
  .addEdge('tools', 'model')
  .compile()

try {
  const { messages } = await agent.invoke({ messages: [{ role: 'user', content: task }] })
  console.log(messages.at(-1)?.text)
} finally {
  await sandbox.kill()
}

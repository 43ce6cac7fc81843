// The official MCP client, with a tool that needs approval: node approve.js URL TOKEN REVISION
// It prints the page to which its user is sent, goes on when it reads a line, and ends with `done`.
import assert from 'node:assert/strict';
import { createInterface } from 'node:readline/promises';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';

const [url, token, revision] = process.argv.slice(2);
const isModern = revision === '2026-07-28';
const input = createInterface({ input: process.stdin });

/** @param {string} page */
async function visit(page) {
  console.log(page);
  await input.question('');
}

const client = new Client(
  { name: 'agent', version: '1' },
  {
    capabilities: { elicitation: revision === '2025-06-18' ? {} : { url: {} } },
    ...(isModern ? { versionNegotiation: { mode: { pin: revision } } } : { supportedProtocolVersions: [revision] }),
  },
);
client.setRequestHandler('elicitation/create', async ({ params }) => {
  assert.ok(params.mode === 'url');
  await visit(params.url);
  return { action: 'accept' };
});
await client.connect(new StreamableHTTPClientTransport(new URL(url), { authProvider: { token: async () => token } }));
const echo = () => client.callTool({ name: 'echo', arguments: { message: revision } });

if (revision === '2025-06-18') {
  const { isError, content } = await echo();
  assert.ok(isError && content[0].type === 'text');
  await visit(content[0].text.split(' ').at(-1) ?? '');
} else if (!isModern) {
  await visit(await echo().then(() => assert.fail('nobody was asked'), (error) => error.elicitations[0].url));
}
assert.deepEqual((await echo()).content, [{ type: 'text', text: `Echo: ${revision}` }]);
await client.close();
input.close();
console.log('done');

// Receives webhooks: node webhooks.js PORT SECRET_FILE [CERTIFICATE KEY]
// It prints `ready`, and then each one that the `standardwebhooks` package verifies.
import { readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { Webhook } from 'standardwebhooks';

const [port, secretFile, cert, key] = process.argv.slice(2);
const server = cert ? https.createServer({ cert, key }) : http.createServer();
server.on('request', async (request, response) => {
  const webhook = new Webhook(readFileSync(secretFile, 'utf8'));
  console.log(JSON.stringify(webhook.verify(await text(request), request.headers)));
  response.end();
});
server.listen(Number(port), '127.0.0.1', () => console.log('ready'));

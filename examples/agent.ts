// Prints when the user is busy: node agent.ts ISSUER SERVICE_URL
import * as client from 'openid-client';

const [issuer, service] = process.argv.slice(2);
const config = await client.dynamicClientRegistration(
  new URL(issuer),
  { client_name: 'My agent', token_endpoint_auth_method: 'none', grant_types: ['urn:ietf:params:oauth:grant-type:device_code'] },
  client.None(),
  // Leave `execute` out for a server that has HTTPS.
  { algorithm: 'oauth2', execute: [client.allowInsecureRequests] },
);
const codes = await client.initiateDeviceAuthorization(config, { scope: 'calendar:read', resource: service });
console.log(`Open ${codes.verification_uri} and type ${codes.user_code}`);
const tokens = await client.pollDeviceAuthorizationGrant(config, codes);

const response = await client.fetchProtectedResource(config, tokens.access_token, new URL(`${service}/events`), 'GET');
const { items } = (await response.json()) as { items: { start: string; title?: string }[] };
for (const event of items) console.log(event.start, event.title ?? '(title withheld)');

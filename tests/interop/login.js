// oidc-provider as the place where people have their accounts. Any password is right.
// Its argument is the redirect URI of the client `hallpass`.
import { generateKeyPairSync } from 'node:crypto';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import Provider from 'oidc-provider';

const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
const provider = new Provider(`http://127.0.0.1:${process.env.PORT}`, {
  jwks: { keys: [privateKey.export({ format: 'jwk' })] },
  clients: [{ client_id: 'hallpass', client_secret: 'a secret: 100%+', redirect_uris: [process.argv[2]] }],
  claims: { email: ['email', 'email_verified'], profile: ['name'] },
  features: { devInteractions: { enabled: false } },
  pkce: { required: () => true },
  findAccount: (_, sub) => ({
    accountId: sub,
    claims: () => ({ sub, name: 'Dana Example', email: 'dana@example.test', email_verified: true }),
  }),
});

async function logIn(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  if (request.method === 'GET') {
    const form = '<form method=post><label>Customer number <input name=id></label><button>Sign in</button></form>';
    return response.writeHead(200, { 'content-type': 'text/html' }).end(form);
  }
  const accountId = (await text(request)).replace('id=', '');
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  return provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}

const serve = provider.callback();
createServer((request, response) => (request.url.startsWith('/interaction/') ? logIn : serve)(request, response)).listen();

// oidc-provider, whose user allows everything, and an API at /api that takes its tokens.
// Both demand DPoP nonces. Its argument is the JWK set of the client `keyed`.
import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { createServer } from 'node:http';
import { decodeJwt } from 'jose';
import { allowInsecureRequests, validateJwtAccessToken } from 'oauth4webapi';
import Provider from 'oidc-provider';

const issuer = `http://127.0.0.1:${process.env.PORT}`;
const resource = `${issuer}/api`;
const scope = 'notes:read notes:write';
const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
const client = { redirect_uris: [], response_types: [], grant_types: ['client_credentials'] };
const provider = new Provider(issuer, {
  jwks: { keys: [privateKey.export({ format: 'jwk' })] },
  clients: [
    { ...client, client_id: 'keyed', token_endpoint_auth_method: 'private_key_jwt', jwks: JSON.parse(process.argv[2]) },
    { ...client, client_id: 'an id', client_secret: 'a secret: 100%+' },
  ],
  features: {
    devInteractions: { enabled: false },
    clientCredentials: { enabled: true },
    deviceFlow: { enabled: true },
    dPoP: { enabled: true, nonceSecret: randomBytes(32), requireNonce: () => true },
    registration: { enabled: true },
    revocation: { enabled: true },
    resourceIndicators: { getResourceServerInfo: () => ({ scope, accessTokenFormat: 'jwt' }) },
  },
});

async function allow(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId: 'alice', clientId: params.client_id });
  grant.addOIDCScope('offline_access');
  grant.addResourceScope(resource, params.scope);
  await provider.interactionFinished(request, response, { login: { accountId: 'alice' }, consent: { grantId: await grant.save() } });
}

async function api({ url, method, headers }, response) {
  const refuse = (status, challenge) => response.writeHead(status, { 'www-authenticate': challenge, 'dpop-nonce': 'fresh' }).end();
  const server = { issuer, jwks_uri: `${issuer}/jwks` };
  const request = new Request(issuer + url, { method, headers });
  const claims = await validateJwtAccessToken(server, request, resource, { [allowInsecureRequests]: true }).catch(() => null);
  if (!claims) return refuse(401, 'Bearer error="invalid_token"');
  if (headers.dpop && decodeJwt(headers.dpop).nonce !== 'fresh') return refuse(401, 'Bearer, DPoP error="use_dpop_nonce"');
  if (method === 'POST' && !claims.scope.includes('notes:write')) return refuse(403, 'Bearer error="insufficient_scope", scope="notes:write"');
  return response.end(JSON.stringify(claims));
}

const serve = provider.callback();
createServer((request, response) => {
  if (request.url === '/.well-known/oauth-protected-resource/api') {
    return response.end(JSON.stringify({ resource, authorization_servers: [issuer] }));
  }
  if (request.url.startsWith('/interaction/')) return allow(request, response);
  return request.url.startsWith('/api') ? api(request, response) : serve(request, response);
}).listen();

// oidc-provider, issuing ES256 JWT access tokens and rotating refresh tokens, with a Map as its store.
// Usage: node provider.js PORT CLIENT_ID CLIENT_SECRET RESOURCE [KEYED_CLIENT_ID JWKS]
import { generateKeyPairSync } from 'node:crypto';
import { createServer } from 'node:http';
import Provider from 'oidc-provider';

const [port, clientId, clientSecret, resource, keyedId, jwks] = process.argv.slice(2);
const issuer = `http://127.0.0.1:${port}`;
const scope = 'calendar:read';

class MapStore {
  /** @type {Map<string, import('oidc-provider').AdapterPayload>} */
  #items = new Map();

  /** @param {string} id @param {import('oidc-provider').AdapterPayload} payload */
  async upsert(id, payload) { this.#items.set(id, payload); }

  /** @param {string} id */
  async find(id) { return this.#items.get(id); }

  /** @param {string} id */
  async consume(id) { this.#items.get(id).consumed = Math.floor(Date.now() / 1000); }
}

const keyed = keyedId ? [{
  client_id: keyedId,
  token_endpoint_auth_method: 'private_key_jwt',
  jwks: JSON.parse(jwks),
  grant_types: ['client_credentials'],
  response_types: [],
  id_token_signed_response_alg: 'ES256',
}] : [];
const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
const provider = new Provider(issuer, {
  adapter: MapStore,
  jwks: { keys: [privateKey.export({ format: 'jwk' })] },
  clients: [{
    client_id: clientId,
    client_secret: clientSecret,
    grant_types: ['authorization_code', 'refresh_token', 'client_credentials'],
    redirect_uris: ['https://agent.example/callback'],
    id_token_signed_response_alg: 'ES256',
  }, ...keyed],
  findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
  rotateRefreshToken: true,
  ttl: { AccessToken: 300, ClientCredentials: 300, Grant: 86400, RefreshToken: 86400 },
  features: {
    devInteractions: { enabled: false },
    clientCredentials: { enabled: true },
    introspection: { enabled: true, allowedPolicy: (_, client, token) => client.clientId === token.clientId },
    resourceIndicators: {
      defaultResource: () => resource,
      useGrantedResource: () => true,
      getResourceServerInfo: () => ({
        scope: `${scope} holidays:read`,
        accessTokenFormat: 'jwt',
        jwt: { sign: { alg: 'ES256' } },
      }),
    },
  },
});

/**
 * An access token is opaque here, since oidc-provider introspects no JWT.
 * @param {'AccessToken' | 'RefreshToken'} kind
 * @returns {Promise<string>} a token of a new grant, as consent would leave it
 */
async function mint(kind) {
  const accountId = 'u-alice';
  const grant = new provider.Grant({ accountId, clientId });
  grant.addResourceScope(resource, scope);
  const [grantId, client] = [await grant.save(), await provider.Client.find(clientId)];
  return new provider[kind]({ accountId, client, grantId, resource, scope, gty: 'authorization_code' }).save();
}

const serve = provider.callback();
createServer(async (request, response) => {
  const [, kind, count] = request.url.match(/^\/mint\?kind=(\w+)&count=(\d+)$/) ?? [];
  if (!count) return serve(request, response);
  return response.end(JSON.stringify(await Promise.all(Array.from({ length: Number(count) }, () => mint(kind)))));
}).listen(Number(port), '127.0.0.1', () => console.log(issuer));

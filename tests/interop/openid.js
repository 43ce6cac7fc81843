// openid-client: node openid.js ISSUER SERVICE KEYED_ID KEY_FILE CONFIDENTIAL_ID SECRET
// It prints each page for the user, reads the URL that the user was sent on to, and ends with `done`.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { importPKCS8 } from 'jose';
import * as client from 'openid-client';

const [issuer, service, keyed, keyFile, confidential, secret] = process.argv.slice(2);
const options = { algorithm: 'oauth2', execute: [client.allowInsecureRequests] };
const redirect_uri = 'http://127.0.0.1:49999/callback';
const scope = 'calendar:read calendar:write';
const input = createInterface({ input: process.stdin });
const answers = input[Symbol.asyncIterator]();

const key = await importPKCS8(readFileSync(keyFile, 'utf8'), 'ES256');
const withKey = await client.discovery(new URL(issuer), keyed, {}, client.PrivateKeyJwt(key), options);
const withSecret = await client.discovery(new URL(issuer), confidential, {}, client.ClientSecretBasic(secret), options);
const registered = await client.dynamicClientRegistration(new URL(issuer), {
  redirect_uris: [redirect_uri],
  token_endpoint_auth_method: 'none',
  grant_types: ['authorization_code', 'refresh_token', 'urn:ietf:params:oauth:grant-type:device_code'],
}, client.None(), options);

function call(config, tokens, method, DPoP) {
  const [body, headers] = method === 'POST' ? ['{}', new Headers({ 'content-type': 'application/json' })] : [];
  return client.fetchProtectedResource(config, tokens.access_token, new URL(`${service}/events`), method, body, headers, { DPoP });
}

for (const [config, algorithm] of [[withKey, 'ES256'], [withSecret, 'PS256'], [registered, 'Ed25519']]) {
  const DPoP = client.getDPoPHandle(config, await client.randomDPoPKeyPair(algorithm));
  const [pkceCodeVerifier, expectedState] = [client.randomPKCECodeVerifier(), client.randomState()];
  const code_challenge = await client.calculatePKCECodeChallenge(pkceCodeVerifier);
  const request = { redirect_uri, scope, state: expectedState, code_challenge, code_challenge_method: 'S256' };
  console.log((await client.buildAuthorizationUrlWithPAR(config, request, { DPoP })).href);
  const answer = new URL((await answers.next()).value);
  const first = await client.authorizationCodeGrant(config, answer, { pkceCodeVerifier, expectedState }, {}, { DPoP });
  const tokens = await client.refreshTokenGrant(config, first.refresh_token, {}, { DPoP });
  assert.equal(tokens.token_type, 'dpop');
  assert.notEqual(tokens.refresh_token, first.refresh_token);
  assert.ok((await (await call(config, tokens, 'GET', DPoP)).json()).items[0].start);
  assert.equal((await call(config, tokens, 'POST', DPoP)).status, 200);
  await assert.rejects(call(config, tokens, 'GET'), client.WWWAuthenticateChallengeError);

  const handed = await client.genericGrantRequest(config, 'urn:ietf:params:oauth:grant-type:token-exchange', {
    subject_token: tokens.access_token,
    subject_token_type: 'urn:ietf:params:oauth:token-type:access_token',
    scope: 'calendar:read',
  }, { DPoP });
  await assert.rejects(call(config, handed, 'POST', DPoP), (error) => error.cause[0].parameters.error === 'insufficient_scope');

  if (config !== registered) {
    assert.equal((await client.tokenIntrospection(config, tokens.access_token)).cnf.jkt, await DPoP.calculateThumbprint());
  }
  await client.tokenRevocation(config, tokens.refresh_token);
  await assert.rejects(client.refreshTokenGrant(config, tokens.refresh_token, {}, { DPoP }), { error: 'invalid_grant' });
  if (config !== registered) assert.equal((await client.tokenIntrospection(config, handed.access_token)).active, false);
}

const codes = await client.initiateDeviceAuthorization(registered, { scope });
console.log(`${codes.verification_uri} ${codes.user_code}`);
assert.equal((await call(registered, await client.pollDeviceAuthorizationGrant(registered, codes), 'GET')).status, 200);
assert.equal((await client.clientCredentialsGrant(withKey)).scope, 'holidays:read');
input.close();
console.log('done');

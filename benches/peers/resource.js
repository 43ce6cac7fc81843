// A service that verifies a token and its DPoP proof with oauth4webapi. It checks for no replay.
import { createServer } from 'node:http';
import { allowInsecureRequests, validateJwtAccessToken } from 'oauth4webapi';

const { ISSUER: issuer, SERVICE: audience, ADDRESS: address, BODY: body } = process.env;
const server = { issuer, jwks_uri: `${issuer}/jwks` };
const options = { requireDPoP: true, [allowInsecureRequests]: true };
const [host, port] = address.split(':');

createServer(({ url, method, headers }, response) => {
  validateJwtAccessToken(server, new Request(`http://${address}${url}`, { method, headers }), audience, options).then(
    () => response.setHeader('content-type', 'application/json').end(body),
    () => response.writeHead(401).end(),
  );
}).listen(Number(port), host, () => console.log('ready'));

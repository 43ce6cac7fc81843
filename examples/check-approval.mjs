// Checks a signed approval with none of Hallpass's code:
//   hallpass audit explain TRACE_ID --json | node check-approval.mjs
import { Buffer } from 'node:buffer';
import { createHash, verify } from 'node:crypto';
import { text } from 'node:stream/consumers';

/** @type {(data: string | Buffer) => Buffer} */
const sha256 = (data) => createHash('sha256').update(data).digest();
/** @type {(encoded: string) => Buffer} */
const bytes = (encoded) => Buffer.from(encoded, 'base64url');

const { steps, grants } = JSON.parse(await text(process.stdin));
const { record, signed } = [...steps, ...(grants[0]?.history ?? [])].find((step) => step.signed);
const { key, authenticator_data, client_data_json, signature } = record.signature;

const { type, challenge } = JSON.parse(bytes(client_data_json).toString());
const message = Buffer.concat([bytes(authenticator_data), sha256(bytes(client_data_json))]);
const site = new URL(JSON.parse(signed.terms).issuer).hostname;
const holds =
  type === 'webauthn.get' &&
  sha256(site).equals(message.subarray(0, 32)) &&
  (message[32] & 0b101) === 0b101 && // Its user was there, and was verified.
  sha256(signed.terms).equals(bytes(challenge)) &&
  verify('sha256', message, { key, format: 'jwk' }, bytes(signature));
console.log(holds ? `The passkey signed ${signed.terms}` : 'The signature does not hold.');
process.exitCode = holds ? 0 : 1;

import { createPrivateKey, KeyObject, webcrypto } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

/** A certificate and its private key, both as PEM. */
export interface Certificate {
  cert: string;
  key: string;
}

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const AUTHORITY = 'CN=tender-local-authority';
const DAY = 86_400_000;

async function prepare() {
  await import('reflect-metadata');
  const x509 = await import('@peculiar/x509');
  const keys = await webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
  const key = KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' }).toString();
  const common = {
    issuer: AUTHORITY,
    publicKey: keys.publicKey,
    signingAlgorithm: ALGORITHM,
    notBefore: new Date(Date.now() - DAY),
    notAfter: new Date(Date.now() + 365 * DAY),
  };
  return { x509, keys, key, common };
}

/** Writes an authority (`ca.crt`, `ca.key`) and a certificate for loopback (`server.crt`, `server.key`). */
export async function createCertificates(directory: string): Promise<void> {
  const save = async (name: string, { cert, key }: Certificate) => {
    await writeFile(join(directory, `${name}.crt`), cert);
    await writeFile(join(directory, `${name}.key`), key, { mode: 0o600 });
  };
  const { x509, keys, key, common } = await prepare();
  const authority = await x509.X509CertificateGenerator.create({
    ...common,
    subject: AUTHORITY,
    signingKey: keys.privateKey,
    extensions: [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
    ],
  });
  await save('ca', { cert: authority.toString('pem'), key });
  await save('server', await issueCertificate(directory, 'localhost'));
}

/** A certificate from the directory's authority, good for a client named `user` and for a server on loopback. */
export async function issueCertificate(
  directory: string,
  user: string,
  groups: readonly string[] = [],
): Promise<Certificate> {
  const { x509, key, common } = await prepare();
  const authorityKey = createPrivateKey(await readFile(join(directory, 'ca.key'))).export({ format: 'jwk' });
  const certificate = await x509.X509CertificateGenerator.create({
    ...common,
    subject: new x509.Name([
      { CN: [{ utf8String: user }] },
      ...groups.map((group) => ({ O: [{ utf8String: group }] })),
    ]),
    signingKey: await webcrypto.subtle.importKey('jwk', authorityKey, ALGORITHM, false, ['sign']),
    extensions: [
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth, x509.ExtendedKeyUsage.clientAuth]),
      new x509.SubjectAlternativeNameExtension([
        { type: 'dns', value: 'localhost' },
        { type: 'ip', value: '127.0.0.1' },
      ]),
    ],
  });
  return { cert: certificate.toString('pem'), key };
}

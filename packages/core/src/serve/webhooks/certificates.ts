// Makes and reads the certificates of webhooks.
import { createPrivateKey, KeyObject, randomUUID, webcrypto, X509Certificate } from 'node:crypto';
import { unlessThrown } from '../../support/errors.js';
import type { KeyPair } from './certificate-source.js';

/** A serving certificate with the authorities that vouch for it. Times are milliseconds since 1970. */
export interface Credentials extends KeyPair {
  readonly authorities: readonly string[];
  readonly notBefore: number;
  readonly notAfter: number;
}

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
/** The API server's clock may be behind ours. */
const BACKDATING = 3_600_000;

/** Each certificate gets an authority of its own, whose key is dropped, so that nothing can ever sign another. */
export async function issueCredentials(host: string, lifetime: number, now = Date.now()): Promise<Credentials> {
  const x509 = await import('@peculiar/x509');
  const generate = () => webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
  const [authorityKeys, keys] = await Promise.all([generate(), generate()]);
  const issuer = `CN=webhooks-${randomUUID()}`;
  const common = {
    issuer,
    signingKey: authorityKeys.privateKey,
    signingAlgorithm: ALGORITHM,
    notBefore: new Date(now - BACKDATING),
    notAfter: new Date(now + lifetime),
  };
  const authority = await x509.X509CertificateGenerator.create({
    ...common,
    subject: issuer,
    publicKey: authorityKeys.publicKey,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
    ],
  });
  const leaf = await x509.X509CertificateGenerator.create({
    ...common,
    subject: 'CN=webhooks',
    publicKey: keys.publicKey,
    extensions: [
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      new x509.SubjectAlternativeNameExtension([{ type: 'dns', value: host }]),
    ],
  });
  const key = KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' }).toString();
  const credentials = readCredentials({ cert: leaf.toString('pem'), key }, authority.toString('pem'), host, now);
  if (typeof credentials === 'string') throw new Error(`A new certificate is unusable: ${credentials}`);
  return credentials;
}

/** The credentials, or why they cannot serve `host`. The reason quotes nothing of them. */
export function readCredentials(
  { cert, key }: KeyPair,
  bundle: string,
  host: string,
  now: number,
): Credentials | string {
  const chain = certificatesIn(cert);
  const [leaf] = chain;
  if (!leaf) return 'tls.crt is not a certificate';
  const isItsKey = unlessThrown(() => leaf.checkPrivateKey(createPrivateKey(key)));
  if (!isItsKey) return isItsKey === false ? 'tls.key does not belong to tls.crt' : 'tls.key is not a private key';
  if (!leaf.checkHost(host, { subject: 'never' })) return `tls.crt is not for ${host}`;
  const [notBefore, notAfter] = [Date.parse(leaf.validFrom), Date.parse(leaf.validTo)];
  if (notAfter <= now) return 'tls.crt has expired';
  if (notBefore > now) return 'tls.crt is not valid yet';
  const authorities = authoritiesIn(bundle, now);
  const signers = authorities.map((pem) => new X509Certificate(pem).publicKey);
  if (!chain.some((link) => signers.some((signer) => link.verify(signer)))) return 'ca.crt did not sign tls.crt';
  return { cert: chain.join(''), key, authorities, notBefore, notAfter };
}

/** The certificates of a bundle that can be read and have not expired, each spelled in the one standard way. */
export function authoritiesIn(bundle: string, now: number): string[] {
  const current = certificatesIn(bundle).filter(({ validTo }) => Date.parse(validTo) > now);
  return [...new Set(current.map(String))];
}

function certificatesIn(text: string): X509Certificate[] {
  const blocks = text.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  return blocks.flatMap((pem) => unlessThrown(() => new X509Certificate(pem)) ?? []);
}
